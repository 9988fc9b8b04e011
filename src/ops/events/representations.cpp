#include "isokern/events/representations.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/events/rendering.hpp"

namespace isokern::events {
namespace {

using detail::checked_range;
using detail::Recipe;
using detail::Rendering;
using detail::Rule;
using detail::Shading;

constexpr int kMostBins = 65536;

template <class Options>
Array render(Recipe recipe, const Input& input, const Options& options) {
  recipe.drops_off_sensor = options.out_of_range == OutOfRange::drop;
  recipe.t_start = options.t_start;
  recipe.t_end = options.t_end;
  return Rendering(std::move(recipe), input, options.device).run(options.out);
}

void choose_duration(Recipe& recipe, std::optional<int64_t> given_us) {
  recipe.set_duration(given_us.value_or(30'000));
  recipe.takes_span = !given_us;
}

Array count_channels(const char* operation, const Input& input, const CountOptions& options, int channels) {
  const DType dtype = options.dtype.value_or(options.normalize ? DType::uint8 : DType::int64);
  if (options.normalize ? dtype != DType::uint8 : itemsize(dtype) < 4) {
    throw InvalidArgument(
        fmt::format("{}: {}, not {}", operation,
                    options.normalize ? "normalised counts are uint8" : "counts need a 32- or 64-bit dtype",
                    dtype_name(dtype)));
  }
  Recipe recipe{operation, {.channels = channels, .dtype = options.normalize ? DType::uint64 : dtype}};
  if (options.normalize) recipe.shading = Shading{};
  return render(std::move(recipe), input, options);
}

Array surface(const char* operation, Rule rule, const Input& input, const SurfaceOptions& options) {
  Recipe recipe{.operation = operation, .binning = {.rule = rule, .channels = 2}, .takes_edges = true};
  choose_duration(recipe, options.tau_us);
  return render(std::move(recipe), input, options);
}

}  // namespace

OutOfRange parse_out_of_range(std::string_view name) {
  constexpr std::array<std::string_view, 2> kNames = {"error", "drop"};
  return detail::parse_choice<OutOfRange>("out_of_range", name, kNames);
}

Convention parse_convention(std::string_view name) {
  constexpr std::array<std::string_view, 3> kNames = {"eventcv", "e2vid", "tonic"};
  return detail::parse_choice<Convention>("convention", name, kNames);
}

Array count(const Input& input, const CountOptions& options) {
  return count_channels("count", input, options, 1);
}

Array polarity(const Input& input, const CountOptions& options) {
  return count_channels("polarity", input, options, 2);
}

Array voxel_grid(const Input& input, const VoxelOptions& options) {
  constexpr const char* kName = "voxel_grid";
  constexpr std::array kDefaultBins = {9, 5, 10};
  const Convention convention = options.convention.value_or(Convention::eventcv);
  const int bins = checked_range(
      kName, "bins", options.bins.value_or(kDefaultBins.at(static_cast<size_t>(convention))), 1, kMostBins);
  const int steps = convention == Convention::tonic ? bins : bins - 1;
  // A library's convention takes its times from the events, as that library does.
  const bool is_ours = !options.convention && !options.window_us;
  Recipe recipe{.operation = kName,
                .binning = {.rule = Rule::voxel, .channels = bins, .steps = steps},
                .takes_edges = is_ours};
  if (!is_ours && convention == Convention::eventcv) choose_duration(recipe, options.window_us);
  return render(std::move(recipe), input, options);
}

Array count_mask(const Input& input, const CountMaskOptions& options) {
  constexpr const char* kName = "count_mask";
  const Shading shading{.is_mask = true,
                        .percentile = checked_range(kName, "pct", options.pct, 0.0, 100.0),
                        .white = options.white};
  return render({.operation = kName, .binning = {.channels = 2, .dtype = DType::uint64}, .shading = shading},
                input, options);
}

Array stacked_histogram(const Input& input, const HistogramOptions& options) {
  constexpr const char* kName = "stacked_histogram";
  const int bins = checked_range(kName, "bins", options.bins, 1, kMostBins);
  const detail::Binning binning{.rule = Rule::histogram,
                                .channels = 2 * bins,
                                .dtype = DType::uint8,
                                .steps = bins,
                                .cutoff = checked_range(kName, "cutoff", options.cutoff, 1, 255),
                                .exact = options.exact};
  return render({.operation = kName, .binning = binning, .takes_edges = true}, input, options);
}

Array time_surface(const Input& input, const SurfaceOptions& options) {
  return surface("time_surface", Rule::latest, input, options);
}

Array averaged_time_surface(const Input& input, const SurfaceOptions& options) {
  return surface("averaged_time_surface", Rule::mean, input, options);
}

}  // namespace isokern::events
