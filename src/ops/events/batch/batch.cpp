#include "isokern/events/batch.hpp"

#include <fmt/format.h>

#include <utility>

#include "isokern/error.hpp"
#include "ops/events/columns.hpp"

namespace isokern::events {

Batch::Batch(std::vector<Events> recordings) : edges_(std::make_shared<std::vector<Edges>>()) {
  detail::check_alike("batch", recordings);
  std::vector<Rows> rows;
  std::vector<Window> windows;
  rows.reserve(recordings.size());
  windows.reserve(recordings.size());
  for (const Events& recording : recordings) {
    rows.push_back({0, recording.size()});
    windows.push_back(recording.window());
  }
  windows_ = std::make_shared<std::vector<Window>>(std::move(windows));
  rows_ = std::make_shared<std::vector<Rows>>(std::move(rows));
  streams_ = std::make_shared<std::vector<Events>>(std::move(recordings));
}

Batch::Batch(const Events& events, std::vector<Rows> rows, std::optional<int64_t> span_us,
             std::vector<Edges> edges)
    : streams_(std::make_shared<std::vector<Events>>(1, events)),
      rows_(std::make_shared<std::vector<Rows>>(std::move(rows))),
      edges_(std::make_shared<std::vector<Edges>>(std::move(edges))),
      span_us_(span_us) {
  if (!edges_->empty() && edges_->size() != rows_->size())
    throw InvalidArgument(fmt::format("batch: there are edges for {} of {} items", edges_->size(), size()));
  for (const auto& [begin, end] : *rows_) {
    if (begin < 0 || begin > end || end > events.size())
      throw InvalidArgument(
          fmt::format("batch: rows {} to {} are not among {} events", begin, end, events.size()));
  }
}

Events Batch::operator[](int64_t item) const {
  if (item < 0 || item >= size())
    throw InvalidArgument(fmt::format("batch: there is no item {} among {}", item, size()));
  return stream_of(item).slice(rows()[item].begin, rows()[item].end).with_window(window_of(item));
}

Window Batch::window_of(int64_t item) const {
  if (windows_) return windows_->at(item);
  if (edges_->empty()) return {.span_us = span_us_};
  return {edges_->at(item).start, edges_->at(item).end, span_us_};
}

Batch Batch::slice(int64_t begin, int64_t end) const {
  if (begin < 0 || begin > end || end > size())
    throw InvalidArgument(fmt::format("batch: items {} to {} are not among {}", begin, end, size()));
  const auto part = [&](const auto& all) { return std::vector(all.begin() + begin, all.begin() + end); };
  if (streams_->size() > 1 && begin < end) return part(*streams_);
  Batch items(streams_->front(), part(*rows_), span_us_, edges_->empty() ? *edges_ : part(*edges_));
  if (windows_) items.windows_ = std::make_shared<std::vector<Window>>(part(*windows_));
  return items;
}

Batch Batch::with_rows(const Events& events, std::vector<Rows> rows) const {
  if (std::ssize(rows) != size())
    throw InvalidArgument(fmt::format("batch: there are rows for {} of {} items", rows.size(), size()));
  Batch items(events, std::move(rows), span_us_, *edges_);
  items.windows_ = windows_;
  return items;
}

}  // namespace isokern::events
