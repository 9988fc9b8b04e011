#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "isokern/events/batch.hpp"
#include "isokern/events/filtered_reader.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

/// How to cut a stream: give `span_us`, `count` or `edges_us`. A window holds its start and not its end.
/// Empty windows are kept, and so is a partial last one. Cutting by time needs times that never fall.
struct WindowOptions {
  /// Window k starts at `start_us + k * step_us`, for as long as that is not after the last event.
  std::optional<int64_t> span_us{};
  /// `span_us` unless given; less makes windows overlap.
  std::optional<int64_t> step_us{};
  /// The first event's time unless given.
  std::optional<int64_t> start_us{};
  /// With `span_us`: a window starts at each of these times instead. They may be in any order, but not
  /// for a WindowReader.
  std::optional<std::vector<int64_t>> starts_us{};
  /// Window k goes from `edges_us[k]` to `edges_us[k + 1]`.
  std::optional<std::vector<int64_t>> edges_us{};
  /// Window k has this many events, from row `k * step`.
  std::optional<int64_t> count{};
  /// `count` unless given.
  std::optional<int64_t> step{};
};

/// The windows share the events' memory, and are found on the device that holds them. Those that are cut
/// by time carry their edges. The first such cut of these events checks all their times; later ones cost a
/// search, and check a sample.
Batch windows(const Events& events, const WindowOptions& options);

/// The windows of a recording, one at a time. As a Source it gives the current window, in bounded memory
/// however long that is.
class WindowReader final : public Source {
 public:
  WindowReader(const FilteredReader& reader, const WindowOptions& options);
  ~WindowReader() override;

  /// Moves to the first or the next window; false if there is none.
  bool advance();

  Sensor sensor() const override;
  Window window() const override;
  std::optional<Events> next() override;
  void rewind() override;

  /// The current window.
  Events read_all();
  /// The share of the file that has been read, from 0 to 1.
  double progress() const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

}  // namespace isokern::events

#pragma GCC visibility pop
