#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "isokern/events/batch.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {
class [[gnu::visibility("hidden")]] Rendering;
struct RenderHook;
}  // namespace isokern::detail

// Tensors of shape (channels, height, width) from events, in integer arithmetic: no result depends on the
// order of the events, the threads or the device. The result is where the events are.
//
// Events before `t_start`, or at `t_end` or later, are left out. Each end of a time axis is the one that is
// given, else the edge of the events' window, else the time of the oldest or the newest event.
namespace isokern::events {

/// What a representation is made of. It refers to its argument, so it serves as a parameter only.
class Input {
 public:
  /// Hears of a range that misses all the events, unless they are a window. Unless given, stderr does.
  using OnWarning = std::function<void(const std::string&)>;

  Input(const Events& events, OnWarning on_warning = {})
      : events_(&events), on_warning_(std::move(on_warning)) {}
  /// Read from its start in bounded memory. The result is on the host.
  Input(Source& source, OnWarning on_warning = {}) : source_(&source), on_warning_(std::move(on_warning)) {}
  /// These two give (items, channels, height, width), each item with the bits of a call of its own.
  Input(const Batch& batch) : batch_(batch) {}
  Input(const std::vector<Events>& recordings) : batch_(recordings) {}

 private:
  friend class detail::Rendering;

  const Events* events_ = nullptr;
  Source* source_ = nullptr;
  std::optional<Batch> batch_;
  OnWarning on_warning_;
  const detail::RenderHook* hook_ = nullptr;
};

/// What to do about an event off the sensor: throw InvalidArgument that names the first, or drop it.
enum class OutOfRange : uint8_t { error, drop };

/// Whose voxel grid to compute. As in those libraries, the edges of a window play no part.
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
  /// int64 unless given: any float, or any integer of 32 or 64 bits.
  std::optional<DType> dtype{};
  OutOfRange out_of_range = OutOfRange::error;
  std::optional<int64_t> t_start{};
  std::optional<int64_t> t_end{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// Events per pixel, in one channel.
Array count(const Input& input, const CountOptions& options = {});

/// ON events per pixel in channel 0, and OFF events in channel 1.
Array polarity(const Input& input, const CountOptions& options = {});

struct VoxelOptions {
  /// From 1 to 65536. Unless given: 9, or 5 for e2vid and 10 for tonic.
  std::optional<int> bins{};
  /// Used by the eventcv convention alone, which it chooses if none is named. Unless given: the span of a
  /// window, else 30 ms.
  std::optional<int64_t> window_us{};
  /// Without this and `window_us`, the bins span the whole time axis and hold every event.
  std::optional<Convention> convention{};
  OutOfRange out_of_range = OutOfRange::error;
  std::optional<int64_t> t_start{};
  std::optional<int64_t> t_end{};
  /// Gives the bins of ON events and then those of OFF events, in which each event counts +1.
  bool separate_polarities = false;
  /// float32 unless given. float16 and bfloat16 round that result.
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// A float32 grid with a channel for each bin, oldest first. An event, +1 if ON and -1 if OFF, is spread
/// linearly over two bins. Each cell is summed in integers, divided once in float64 and rounded to float32.
Array voxel_grid(const Input& input, const VoxelOptions& options = {});

struct CountMaskOptions {
  /// The percentile of the non-zero counts at which a level is full, from 0 to 100.
  double pct = 99;
  /// Inverts the result, for a white background.
  bool white = false;
  OutOfRange out_of_range = OutOfRange::error;
  std::optional<int64_t> t_start{};
  std::optional<int64_t> t_end{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// Three uint8 channels: the level of ON events, 255 where there is any event, and the level of OFF events.
Array count_mask(const Input& input, const CountMaskOptions& options = {});

struct HistogramOptions {
  /// From 1 to 65536.
  int bins = 10;
  /// The largest count, from 1 to 255.
  int cutoff = 10;
  /// Finds an event's bin in integers, not in float32 as RVT does.
  bool exact = false;
  OutOfRange out_of_range = OutOfRange::error;
  std::optional<int64_t> t_start{};
  std::optional<int64_t> t_end{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// uint8 counts in equal spans of time: the bins of OFF events, oldest first, and then those of ON events.
Array stacked_histogram(const Input& input, const HistogramOptions& options = {});

struct SurfaceOptions {
  /// The time in which a value falls to 1/e. Unless given: the span of a window, else 30 ms.
  std::optional<int64_t> tau_us{};
  OutOfRange out_of_range = OutOfRange::error;
  std::optional<int64_t> t_start{};
  std::optional<int64_t> t_end{};
  /// As in VoxelOptions.
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// float32 exp(-age / tau) of each pixel's newest ON event in channel 0 and OFF event in channel 1, or 0.
/// Ages count back from the end of the time axis.
Array time_surface(const Input& input, const SurfaceOptions& options = {});

/// The same, but the mean over all events of that pixel and polarity.
Array averaged_time_surface(const Input& input, const SurfaceOptions& options = {});

}  // namespace isokern::events

#pragma GCC visibility pop
