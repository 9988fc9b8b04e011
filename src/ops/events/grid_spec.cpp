#include "ops/events/grid_spec.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/checked_range.hpp"
#include "core/dtypes.hpp"
#include "isokern/error.hpp"
#include "ops/events/columns.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::detail {
namespace {

bool starts_at_oldest(const GridSpec& grid_spec) {
  const Rule rule = grid_spec.binning.rule;
  return rule == Rule::histogram || (rule == Rule::voxel && grid_spec.window_us == 0);
}

Decay decay_with(int64_t tau) {
  constexpr uint64_t kLog2OfE = 0xB8AA3B295C17F0BC;  // In units of 2^-63.
  // Ages are shifted so that tau has 25 bits.
  const int top = highest_bit(tau);
  const auto factor = (static_cast<unsigned __int128>(kLog2OfE) << top >> 31) / static_cast<uint64_t>(tau);
  return {static_cast<uint64_t>(100 * tau), std::max(24 - top, 0), std::max(top - 24, 0),
          static_cast<uint32_t>((factor + 1) / 2)};
}

}  // namespace

void GridSpec::set_duration(int64_t duration_us) {
  constexpr int64_t kLongestTau = int64_t{1} << 55;
  const bool is_voxel = binning.rule == Rule::voxel;
  if (duration_us < 1) {
    throw InvalidArgument(fmt::format("{}: {} must be at least 1 us, not {}", operation,
                                      is_voxel ? "the window" : "tau", duration_us));
  }
  if (is_voxel) {
    window_us = duration_us;
    return;
  }
  binning.decay = decay_with(checked_range<int64_t>(operation, "tau", duration_us, 1, kLongestTau));
  if (binning.rule == Rule::latest) window_us = static_cast<int64_t>(binning.decay.horizon);
}

void GridSpec::set_dtype(DType dtype) {
  if (itemsize(dtype) == 2) narrow_dtype = dtype;
  binning.dtype = !narrow_dtype ? dtype : (is_float(dtype) ? DType::float32 : DType::int32);
}

void GridSpec::convert_cells(const Device& device, const Array& cells, int64_t events,
                             const Array& output) const {
  if (tone_map) return tone_map->apply(device, cells, events, output);
  map_elements(output, cells);
  if (is_float(output.dtype()) || events <= INT16_MAX) return;
  const Array fullest = Array::empty({}, DType::int32, cells.device());
  run_inner([](std::span<const Traced> given) { return TracedList{max(given[0] + 0)}; }, {cells}, {fullest});
  if (const auto count = fullest.item<int32_t>(); count > INT16_MAX) {
    throw InvalidArgument(fmt::format(
        "{}: a pixel has {} events, which int16 cannot hold; give a wider dtype", operation, count));
  }
}

GridSpec GridSpec::over(const events::Window& window) const {
  GridSpec fitted = *this;
  if (takes_span && window.span_us) fitted.set_duration(*window.span_us);
  if (!takes_edges) return fitted;
  if (window.t_start && !t_start && starts_at_oldest(*this)) {
    fitted.t_start = window.t_start;
    fitted.window_edges.first = *window.t_start;
  }
  // A window that reaches past int64 holds the last time there is.
  if (window.t_end && !t_end && *window.t_end < INT64_MAX) {
    fitted.t_end = window.t_end;
    fitted.window_edges.last = std::max(*window.t_end, INT64_MIN + 1) - 1;
  }
  return fitted;
}

AxisRule GridSpec::axis_rule() const {
  const bool has_bins = binning.rule == Rule::voxel || binning.rule == Rule::histogram;
  return {.first = t_start.value_or(INT64_MIN),
          .last = t_end.value_or(INT64_MAX),
          .window_us = static_cast<uint64_t>(window_us),
          .longest_span = static_cast<uint64_t>(has_bins ? INT64_MAX / (binning.steps + 2) : 0),
          .takes_oldest = !t_start && starts_at_oldest(*this),
          .takes_newest = !t_end && binning.rule != Rule::count,
          .excludes_last = t_end.has_value()};
}

bool GridSpec::needs_times() const {
  const AxisRule rule = axis_rule();
  return rule.takes_oldest != 0 || rule.takes_newest != 0;
}

Binning GridSpec::plan(const TimeRange& times) const {
  if (!times.is_empty() && !(window_edges.contains(times.first) && window_edges.contains(times.last))) {
    throw InvalidArgument(fmt::format(
        "{}: the times, {} to {} us, have left the window from which the events were cut; make new "
        "Events of the columns, or give t_start and t_end",
        operation, times.first, times.last));
  }
  const AxisRule rule = axis_rule();
  const TimeAxis axis = rule.over(times);
  if (axis.is_too_long) {
    throw InvalidArgument(fmt::format("{}: {} us is too long a time span for {} bins", operation, axis.span,
                                      binning.channels - binning.on_plane - binning.off_plane));
  }
  Binning planned = binning;
  planned.accepted = axis.accepted;
  if (binning.rule != Rule::count) planned.origin = axis.origin;
  planned.span = static_cast<int64_t>(axis.span);
  planned.inverse_span = 1 / static_cast<float>(axis.span);
  return planned;
}

void GridSpec::check_capacity(const Binning& planned, int64_t events) const {
  if (planned.rule == Rule::voxel && events > INT64_MAX / planned.span) {
    throw InvalidArgument(
        fmt::format("{}: {} events over {} us could overflow a cell's 64 bits; use a shorter time span",
                    operation, events, planned.span));
  }
  if (planned.rule == Rule::mean && events > INT64_MAX >> 30) {
    throw InvalidArgument(fmt::format("{}: {} events could overflow a cell's 64 bits; cut them into windows",
                                      operation, events));
  }
  if (itemsize(planned.dtype) == 4 && !is_float(planned.dtype) && events > INT32_MAX) {
    throw InvalidArgument(fmt::format("{}: {} events could overflow {}; use a 64-bit dtype", operation,
                                      events, dtype_name(planned.dtype)));
  }
}

void GridSpec::refuse_event(const events::Events& chunk, int64_t row, int64_t index) const {
  throw InvalidArgument(fmt::format("{}: {}; give the right size, or drop events that are out of range",
                                    operation, describe_off_sensor(chunk, row, index)));
}

GridSpec GridSpec::for_item(int64_t item) const {
  GridSpec named = *this;
  named.operation = fmt::format("{}, item {}", operation, item);
  return named;
}

}  // namespace isokern::detail
