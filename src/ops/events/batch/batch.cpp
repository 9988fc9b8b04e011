#include "isokern/events/batch.hpp"

#include <fmt/format.h>

#include <utility>

#include "isokern/error.hpp"
#include "ops/events/columns.hpp"

namespace isokern::events {

Batch::Batch(std::vector<Events> recordings) {
  detail::check_alike("batch", recordings);
  std::vector<Rows> rows;
  rows.reserve(recordings.size());
  for (const Events& recording : recordings) rows.push_back({0, recording.size()});
  rows_ = std::make_shared<std::vector<Rows>>(std::move(rows));
  streams_ = std::make_shared<std::vector<Events>>(std::move(recordings));
}

Batch::Batch(const Events& events, std::vector<Rows> rows, std::optional<int64_t> span_us)
    : streams_(std::make_shared<std::vector<Events>>(1, events)),
      rows_(std::make_shared<std::vector<Rows>>(std::move(rows))),
      span_us_(span_us) {
  for (const auto& [begin, end] : *rows_) {
    if (begin < 0 || begin > end || end > events.size())
      throw InvalidArgument(
          fmt::format("batch: rows {} to {} are not among {} events", begin, end, events.size()));
  }
}

Events Batch::operator[](int64_t item) const {
  if (item < 0 || item >= size())
    throw InvalidArgument(fmt::format("batch: there is no item {} among {}", item, size()));
  return stream_of(item).slice(rows()[item].begin, rows()[item].end);
}

Batch Batch::slice(int64_t begin, int64_t end) const {
  if (begin < 0 || begin > end || end > size())
    throw InvalidArgument(fmt::format("batch: items {} to {} are not among {}", begin, end, size()));
  if (streams_->size() > 1 && begin < end)
    return std::vector(streams_->begin() + begin, streams_->begin() + end);
  return {streams_->front(), {rows_->begin() + begin, rows_->begin() + end}, span_us_};
}

}  // namespace isokern::events
