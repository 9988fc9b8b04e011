#include "isokern/events/representations.hpp"

#include <fmt/format.h>

#include <algorithm>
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
constexpr int64_t kLongestTau = int64_t{1} << 55;

template <class Options>
Array render(Recipe recipe, const Input& input, const Options& options) {
  recipe.drops_off_sensor = options.out_of_range == OutOfRange::drop;
  recipe.t_start = options.t_start;
  recipe.t_end = options.t_end;
  return Rendering(std::move(recipe), input, options.device).run(options.out);
}

int64_t checked_duration(std::string_view operation, std::string_view name, std::optional<int64_t> given,
                         const Input& input) {
  const int64_t duration = given.value_or(Rendering::span_of(input).value_or(30'000));
  if (duration >= 1) return duration;
  throw InvalidArgument(fmt::format("{}: {} must be at least 1 us, not {}", operation, name, duration));
}

Array count_channels(const char* operation, const Input& input, const CountOptions& options, int channels) {
  const DType dtype = options.dtype.value_or(options.normalize ? DType::uint8 : DType::uint64);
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

detail::Decay decay_with(int64_t tau) {
  constexpr uint64_t kLog2OfE = 0xB8AA3B295C17F0BC;  // In units of 2^-63.
  // Ages are shifted so that tau has 25 bits.
  const int top = detail::highest_bit(tau);
  const auto factor = (static_cast<unsigned __int128>(kLog2OfE) << top >> 31) / static_cast<uint64_t>(tau);
  return {static_cast<uint64_t>(100 * tau), std::max(24 - top, 0), std::max(top - 24, 0),
          static_cast<uint32_t>((factor + 1) / 2)};
}

Array surface(const char* operation, Rule rule, const Input& input, const SurfaceOptions& options) {
  const int64_t tau = checked_duration(operation, "tau", options.tau_us, input);
  Recipe recipe{operation,
                {.rule = rule,
                 .channels = 2,
                 .decay = decay_with(checked_range<int64_t>(operation, "tau", tau, 1, kLongestTau))}};
  if (rule == Rule::latest) recipe.window_us = static_cast<int64_t>(recipe.binning.decay.horizon);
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
  const int bins = checked_range(
      kName, "bins", options.bins.value_or(kDefaultBins.at(static_cast<size_t>(options.convention))), 1,
      kMostBins);
  const int steps = options.convention == Convention::tonic ? bins : bins - 1;
  const int64_t window = checked_duration(kName, "the window", options.window_us, input);
  return render({kName,
                 {.rule = Rule::voxel, .channels = bins, .steps = steps},
                 options.convention == Convention::eventcv ? window : 0},
                input, options);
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
  return render({kName, binning}, input, options);
}

Array time_surface(const Input& input, const SurfaceOptions& options) {
  return surface("time_surface", Rule::latest, input, options);
}

Array averaged_time_surface(const Input& input, const SurfaceOptions& options) {
  return surface("averaged_time_surface", Rule::mean, input, options);
}

}  // namespace isokern::events
