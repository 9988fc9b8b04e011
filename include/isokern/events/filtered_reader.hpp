#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "isokern/events/reader.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

/// A recording whose chunks pass through filters. A copy goes on from the same place.
class FilteredReader final : public Source {
 public:
  /// Gives host events. It may keep a state, as a StreamFilter does, and is copied with that.
  using Filter = std::function<Events(const Events& chunk)>;

  /// Each filter is first tried on no events, which tells its sensor and checks its arguments.
  FilteredReader(const Reader& reader, std::vector<Filter> filters = {});

  Sensor sensor() const override { return sensor_ ? *sensor_ : reader_.sensor(); }
  Window window() const override { return reader_.window(); }
  /// It is never empty.
  std::optional<Events> next() override;
  void rewind() override;

  /// The file, as far as it has been read.
  const Reader& reader() const { return reader_; }
  /// The times of the first and the latest event so far, whether the filters kept them or not.
  const std::optional<std::pair<int64_t, int64_t>>& times_read() const { return times_read_; }

 private:
  Reader reader_;
  std::shared_ptr<const std::vector<Filter>> unused_filters_;
  std::vector<Filter> filters_;
  std::optional<Sensor> sensor_;
  std::optional<std::pair<int64_t, int64_t>> times_read_;
};

}  // namespace isokern::events

#pragma GCC visibility pop
