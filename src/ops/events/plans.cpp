#include "ops/events/plans.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/checked_range.hpp"
#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/events/rendering.hpp"

namespace isokern::detail {
namespace {

using events::Convention;

constexpr int kMostBins = 65536;

/// Adds the sensor and the options that all representations have.
template <class Options>
RepresentationPlan completed(GridSpec grid_spec, const EventsSpec& input, const Options& options) {
  grid_spec.t_start = options.t_start;
  grid_spec.t_end = options.t_end;
  if (grid_spec.t_start > grid_spec.t_end && grid_spec.t_end) {
    throw InvalidArgument(fmt::format("{}: t_start {} is after t_end {}", grid_spec.operation,
                                      grid_spec.t_start.value_or(0), *grid_spec.t_end));
  }
  return RepresentationPlan::of(std::move(grid_spec), input, options.out_of_range);
}

void choose_float(GridSpec& grid_spec, std::optional<DType> given) {
  const DType dtype = given.value_or(DType::float32);
  if (dtype != DType::float32 && !is_half(dtype)) {
    throw InvalidArgument(fmt::format("{}: the dtype must be float32, float16 or bfloat16, not {}",
                                      grid_spec.operation, dtype_name(dtype)));
  }
  grid_spec.set_dtype(dtype);
}

void choose_duration(GridSpec& grid_spec, std::optional<int64_t> given_us) {
  grid_spec.set_duration(given_us.value_or(30'000));
  grid_spec.takes_span = !given_us;
}

RepresentationPlan plan_counts(const char* operation, const EventsSpec& input,
                               const events::CountOptions& options, int channels) {
  const DType dtype = options.dtype.value_or(options.normalize ? DType::uint8 : DType::int64);
  if (options.normalize ? dtype != DType::uint8 : !holds_counts(dtype)) {
    throw InvalidArgument(fmt::format("{}: {}, not {}", operation,
                                      options.normalize
                                          ? "normalised counts are uint8"
                                          : "counts need a float, or a real 32- or 64-bit dtype",
                                      dtype_name(dtype)));
  }
  GridSpec grid_spec{operation, {.channels = channels, .off_plane = channels - 1}};
  grid_spec.set_dtype(options.normalize ? DType::uint64 : dtype);
  if (options.normalize) grid_spec.tone_map = ToneMap{};
  return completed(std::move(grid_spec), input, options);
}

RepresentationPlan plan_surface(const char* operation, Rule rule, const EventsSpec& input,
                                const events::SurfaceOptions& options) {
  GridSpec grid_spec{
      .operation = operation, .binning = {.rule = rule, .channels = 2, .off_plane = 1}, .takes_edges = true};
  choose_float(grid_spec, options.dtype);
  choose_duration(grid_spec, options.tau_us);
  return completed(std::move(grid_spec), input, options);
}

}  // namespace

bool holds_counts(DType dtype) { return is_half(dtype) || (itemsize(dtype) >= 4 && !is_complex(dtype)); }

EventsSpec spec_of(const events::Input& input) { return Rendering::spec_of(input); }

RepresentationPlan RepresentationPlan::of(GridSpec grid_spec, const EventsSpec& input,
                                          events::OutOfRange out_of_range) {
  grid_spec.drops_off_sensor = out_of_range == events::OutOfRange::drop;
  const auto [width, height] = input.sensor;
  grid_spec.binning.width = width;
  grid_spec.binning.height = height;
  const int64_t channels = grid_spec.output_channels();
  const Shape item{channels, height, width};
  if (channels * grid_spec.binning.pixels() > kMostCells) {
    throw InvalidArgument(fmt::format("{}: an output of shape {} is too large; the limit is {} cells",
                                      grid_spec.operation, format_shape(item), kMostCells));
  }
  ArraySpec result{input.items ? Shape{*input.items, channels, height, width} : item,
                   grid_spec.output_dtype()};
  return {std::move(grid_spec), std::move(result)};
}

RepresentationPlan RepresentationPlan::count(const EventsSpec& input, const events::CountOptions& options) {
  return plan_counts("count", input, options, 1);
}

RepresentationPlan RepresentationPlan::polarity(const EventsSpec& input,
                                                const events::CountOptions& options) {
  return plan_counts("polarity", input, options, 2);
}

RepresentationPlan RepresentationPlan::voxel_grid(const EventsSpec& input,
                                                  const events::VoxelOptions& options) {
  constexpr const char* kName = "voxel_grid";
  constexpr std::array kDefaultBins = {9, 5, 10};
  const Convention convention = options.convention.value_or(Convention::eventcv);
  const int bins = checked_range(
      kName, "bins", options.bins.value_or(kDefaultBins.at(static_cast<size_t>(convention))), 1, kMostBins);
  const int steps = convention == Convention::tonic ? bins : bins - 1;
  // A library's convention takes its times from the events, as that library does.
  const bool is_ours = !options.convention && !options.window_us;
  const int off_plane = options.separate_polarities ? bins : 0;
  GridSpec grid_spec{
      .operation = kName,
      .binning = {.rule = Rule::voxel, .channels = off_plane + bins, .off_plane = off_plane, .steps = steps},
      .takes_edges = is_ours};
  choose_float(grid_spec, options.dtype);
  if (!is_ours && convention == Convention::eventcv) choose_duration(grid_spec, options.window_us);
  return completed(std::move(grid_spec), input, options);
}

RepresentationPlan RepresentationPlan::count_mask(const EventsSpec& input,
                                                  const events::CountMaskOptions& options) {
  constexpr const char* kName = "count_mask";
  const ToneMap tone_map{.is_mask = true,
                         .percentile = checked_range(kName, "pct", options.pct, 0.0, 100.0),
                         .white = options.white};
  return completed({.operation = kName,
                    .binning = {.channels = 2, .off_plane = 1, .dtype = DType::uint64},
                    .tone_map = tone_map},
                   input, options);
}

RepresentationPlan RepresentationPlan::stacked_histogram(const EventsSpec& input,
                                                         const events::HistogramOptions& options) {
  constexpr const char* kName = "stacked_histogram";
  const int bins = checked_range(kName, "bins", options.bins, 1, kMostBins);
  const Binning binning{.rule = Rule::histogram,
                        .channels = 2 * bins,
                        .on_plane = bins,
                        .dtype = DType::uint8,
                        .steps = bins,
                        .cutoff = checked_range(kName, "cutoff", options.cutoff, 1, 255),
                        .exact = options.exact};
  return completed({.operation = kName, .binning = binning, .takes_edges = true}, input, options);
}

RepresentationPlan RepresentationPlan::time_surface(const EventsSpec& input,
                                                    const events::SurfaceOptions& options) {
  return plan_surface("time_surface", Rule::latest, input, options);
}

RepresentationPlan RepresentationPlan::averaged_time_surface(const EventsSpec& input,
                                                             const events::SurfaceOptions& options) {
  return plan_surface("averaged_time_surface", Rule::mean, input, options);
}

void RepresentationPlan::run(const events::Input& input, const std::optional<Device>& device,
                             const Array& output) const {
  Rendering(grid_spec, input, device).run(output);
}

}  // namespace isokern::detail
