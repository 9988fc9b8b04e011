#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "isokern/events/events.hpp"

// Tensors of shape (channels, height, width) from events. Each cell is an exact integer sum, so no
// result depends on the order of the events, the threads or the device. The result is where the
// events are. A Source is read from its start in bounded memory, and its result is on the host.
namespace isokern::events {

/// What to do about an event off the sensor: throw InvalidArgument that names the first, or drop it.
enum class OutOfRange : uint8_t { error, drop };

/// Whose voxel grid to compute. All three spread an event linearly over two neighbouring bins.
enum class Convention : uint8_t {
  eventcv,  ///< The `window_us` before the newest event; older events are left out.
  e2vid,    ///< From the oldest event at the first bin to the newest at the last.
  tonic,    ///< The same, but the newest event falls one bin past the last and is lost.
};

OutOfRange parse_out_of_range(std::string_view name);
Convention parse_convention(std::string_view name);

struct CountOptions {
  /// Scales to uint8, with the largest count at 255.
  bool normalize = false;
  /// uint64 unless given: any 32- or 64-bit type.
  std::optional<DType> dtype{};
  OutOfRange out_of_range = OutOfRange::error;
  /// Events before `t_start` or after `t_end` are left out.
  std::optional<int64_t> t_start{};
  std::optional<int64_t> t_end{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// Events per pixel, in one channel.
Array count(const Events& events, const CountOptions& options = {});
Array count(Source& source, const CountOptions& options = {});

/// ON events per pixel in channel 0, and OFF events in channel 1.
Array polarity(const Events& events, const CountOptions& options = {});
Array polarity(Source& source, const CountOptions& options = {});

struct VoxelOptions {
  /// From 1 to 65536. Unless given: 9 for eventcv, 5 for e2vid, 10 for tonic.
  std::optional<int> bins{};
  /// Used by the eventcv convention alone.
  int64_t window_us = 30'000;
  Convention convention = Convention::eventcv;
  OutOfRange out_of_range = OutOfRange::error;
  /// These stand in for the times of the oldest and the newest event, so that parts of a stream share
  /// one time axis. Events before `t_start` or after `t_end` are left out.
  std::optional<int64_t> t_start{};
  std::optional<int64_t> t_end{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// A float32 grid with a channel for each bin, oldest first. ON counts as +1 and OFF as -1. Each cell
/// is summed in integers, divided once in float64 and rounded to float32.
Array voxel_grid(const Events& events, const VoxelOptions& options = {});
Array voxel_grid(Source& source, const VoxelOptions& options = {});

}  // namespace isokern::events
