#pragma once

#include <cstdint>
#include <optional>

#include "isokern/events/representations.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

/// The arguments of tonic's ToFrame. Give one of the first four.
struct FrameOptions {
  /// Each frame's length in microseconds.
  std::optional<double> time_window{};
  /// Each frame's number of events.
  std::optional<int64_t> event_count{};
  /// So many frames of equal length.
  std::optional<int64_t> n_time_bins{};
  /// So many frames of equal numbers of events.
  std::optional<int64_t> n_event_bins{};
  /// What a frame shares with the next: microseconds, events, or for the bins a fraction below 1.
  double overlap = 0;
  /// With `time_window` or `event_count`: keeps a last frame that is not full.
  bool include_incomplete = false;
  /// With `time_window`: in place of the first and the last event's time.
  std::optional<double> start_time{};
  std::optional<double> end_time{};
  /// Cuts by time from the start to the end of the events' window, which they must have.
  bool from_edges = false;
  /// Counts all events in one channel.
  bool one_polarity = false;
  /// Or any dtype that `count` takes. A count that int16 cannot hold throws InvalidArgument.
  DType dtype = DType::int16;
  OutOfRange out_of_range = OutOfRange::error;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// Counts of shape (frames, 2, height, width), with OFF events in channel 0, as tonic's ToFrame cuts them.
/// Cutting by time needs times that never fall.
Array frames(const Events& events, const FrameOptions& options);

/// Of shape (items, frames, 2, height, width). Every item must have as many frames.
Array frames(const Batch& items, const FrameOptions& options);

}  // namespace isokern::events

#pragma GCC visibility pop
