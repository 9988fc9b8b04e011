#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "isokern/events/events.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

/// Rows `begin` to `end` (excluded) of a stream.
struct Rows {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool operator==(const Rows&) const = default;
};

/// The times from `start` to `end` (excluded).
struct Edges {
  int64_t start = 0;
  int64_t end = 0;
};

/// Streams of one sensor on one device, which a representation renders in one call. Copies are cheap.
class Batch {
 public:
  /// Separate recordings, at least one.
  Batch(std::vector<Events> recordings);
  /// Parts of one stream, which may overlap. Parts that were cut by time have `edges`, one for each, and
  /// `span_us` if they were cut by that length.
  Batch(const Events& events, std::vector<Rows> rows, std::optional<int64_t> span_us = {},
        std::vector<Edges> edges = {});

  int64_t size() const { return static_cast<int64_t>(rows().size()); }
  /// An item's events, with its window.
  Events operator[](int64_t item) const;
  /// Items `begin` to `end` (excluded).
  Batch slice(int64_t begin, int64_t end) const;
  /// Items with the same windows, which are these rows of other events.
  Batch with_rows(const Events& events, std::vector<Rows> rows) const;

  Sensor sensor() const { return streams_->front().sensor(); }
  const Device& device() const { return streams_->front().device(); }
  std::optional<int64_t> span_us() const { return span_us_; }

  /// Where each item lies in its stream.
  const std::vector<Rows>& rows() const { return *rows_; }
  /// Empty unless the items are parts that were cut by time.
  const std::vector<Edges>& edges() const { return *edges_; }
  Window window_of(int64_t item) const;
  /// The whole stream of an item.
  const Events& stream_of(int64_t item) const { return streams_->at(streams_->size() == 1 ? 0 : item); }

 private:
  std::shared_ptr<const std::vector<Events>> streams_;
  std::shared_ptr<const std::vector<Rows>> rows_;
  std::shared_ptr<const std::vector<Edges>> edges_;
  std::optional<int64_t> span_us_;
  /// Those of separate recordings, and else none.
  std::shared_ptr<const std::vector<Window>> windows_;
};

}  // namespace isokern::events

#pragma GCC visibility pop
