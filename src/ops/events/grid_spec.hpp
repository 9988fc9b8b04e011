#pragma once

#include <optional>
#include <string>

#include "ops/events/axis.hpp"
#include "ops/events/binning.hpp"
#include "ops/events/tone_map/tone_map.hpp"

namespace isokern::detail {

inline constexpr int64_t kMostCells = int64_t{1} << 30;

/// A representation with its options checked, before the events' times are known.
struct GridSpec {
  std::string operation;
  /// All but the time axis.
  Binning binning;
  /// If not 0, only this much time before the newest event counts.
  int64_t window_us = 0;
  /// What turns counts into bytes, if anything.
  std::optional<ToneMap> tone_map{};
  /// A dtype of 16 bits to which the finished cells are rounded, if any.
  std::optional<DType> narrow_dtype{};
  bool drops_off_sensor = false;
  std::optional<int64_t> t_start{};
  /// Where the time axis ends. Events at this time are left out.
  std::optional<int64_t> t_end{};
  /// Whether a window's span is to replace the duration, and whether its edges are to be the time axis.
  bool takes_span = false;
  bool takes_edges = false;
  /// The edges that were taken. No event may be outside them.
  TimeRange window_edges{INT64_MIN, INT64_MAX};

  /// Sets a voxel grid's window or a surface's tau. Throws InvalidArgument if that is out of range.
  void set_duration(int64_t duration_us);
  /// The spec for the events of `window`.
  GridSpec over(const events::Window& window) const;

  int output_channels() const { return tone_map ? tone_map->channels(binning.channels) : binning.channels; }
  DType output_dtype() const { return tone_map ? DType::uint8 : narrow_dtype.value_or(binning.dtype); }

  /// Makes this the dtype of the output. Cells have 32 bits at least.
  void set_dtype(DType dtype);
  /// Whether the finished cells are not yet the output.
  bool converts_cells() const { return tone_map || narrow_dtype; }
  /// Makes the output of the finished cells of so many events. Both are contiguous, and in the device's
  /// memory.
  void convert_cells(const Device& device, const Array& cells, int64_t events, const Array& output) const;

  AxisRule axis_rule() const;
  /// Whether `plan` looks at the times.
  bool needs_times() const;
  /// Lays the time axis over the range of the events' times. Throws InvalidArgument if the axis is too
  /// long, or if they have left their window.
  Binning plan(const TimeRange& times) const;
  /// Throws InvalidArgument if that many events could overflow a cell.
  void check_capacity(const Binning& planned, int64_t events) const;
  /// Throws the InvalidArgument for an event off the sensor, which has `index` in its stream.
  [[noreturn]] void refuse_event(const events::Events& chunk, int64_t row, int64_t index) const;

  /// The same, with messages that name an item of a batch.
  GridSpec for_item(int64_t item) const;
};

}  // namespace isokern::detail
