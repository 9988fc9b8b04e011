#include "isokern/events/filtered_reader.hpp"

#include <utility>

#include "core/no_events.hpp"

namespace isokern::events {

FilteredReader::FilteredReader(const Reader& reader, std::vector<Filter> filters)
    : reader_(reader),
      unused_filters_(std::make_shared<std::vector<Filter>>(filters)),
      filters_(std::move(filters)) {
  for (Filter& filter : filters_) sensor_ = filter(detail::no_events(sensor())).sensor();
}

std::optional<Events> FilteredReader::next() {
  while (std::optional<Events> chunk = reader_.next()) {
    const int64_t* times = chunk->t().data<int64_t>();
    times_read_ = std::pair(times_read_ ? times_read_->first : times[0], times[chunk->size() - 1]);
    for (Filter& filter : filters_) chunk = filter(*chunk);
    if (chunk->size() > 0) return chunk;
  }
  return {};
}

void FilteredReader::rewind() {
  reader_.rewind();
  times_read_.reset();
  filters_ = *unused_filters_;
}

}  // namespace isokern::events
