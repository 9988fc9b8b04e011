#include "ops/dsp/fft/ptx/variant.hpp"

#include <algorithm>

#include "ops/dsp/tuning.hpp"

namespace isokern::detail::fft_ptx {
namespace {

/// A group's lines, if they lie along memory.
uint32_t lines_along(const dialect::Stage& stage) {
  const int64_t lines =
      std::clamp<int64_t>(tuning::fft::kAlongGroupPoints / stage.length, 1, stage.group_lines);
  // A thread may have a whole line of those that are this short.
  return lines > kWarp ? lines / kWarp * kWarp : lines;
}

Side side_of(const dialect::Framing& framing) {
  const int64_t first = static_cast<int32_t>(framing.first);
  const int64_t last_point = framing.real_length != 0 ? framing.real_length / 2 : int64_t{framing.end} - 1;
  const int64_t last =
      first + int64_t{framing.per_row - 1} * framing.hop + last_point * framing.step + framing.gap;
  return {.in_pairs = framing.in_pairs != 0,
          .has_gap = framing.gap != 0,
          .has_frames = framing.per_row > 1,
          .overruns = first < 0 || last >= framing.length,
          .is_across = framing.order == ORDER_ACROSS,
          .exchanged = framing.exchanged != 0,
          .has_factors = framing.has_factors != 0,
          .step = framing.step <= 2 ? framing.step : 0,
          .lowest = framing.lowest,
          .end = framing.end,
          .window_length = framing.window_length,
          .real_length = framing.real_length};
}

}  // namespace

std::optional<Variant> variant_of(const StageTables& tables, const StageLaunch& launch) {
  const dialect::Stage& stage = launch.stage;
  const bool is_fused = launch.spectrum != nullptr;
  if (launch.kernel == StageLaunch::Kernel::clustered || launch.source_marks != nullptr ||
      stage.length == 1 || (is_fused && stage.length != tables.length))
    return {};
  const Side input = side_of(launch.input);
  const Side output = side_of(launch.output);
  uint32_t lines = input.is_across || output.is_across ? stage.group_lines : lines_along(stage);
  if (const uint32_t branch = launch.steps.branch; branch > 0) lines = std::max(lines / branch, 1U) * branch;
  const bool has_window_pairs = input.window_length != 0 && input.window_length % 2 == 0 &&
                                input.parts() == 2 &&
                                reinterpret_cast<uintptr_t>(launch.window) % itemsize(tables.dtype) == 0;
  return Variant{.dtype = tables.dtype,
                 .length = stage.length,
                 .stride = stage.stride,
                 .rest = stage.rest,
                 .columns = stage.columns,
                 .group_lines = lines,
                 .is_interleaved = stage.interleaved > 1,
                 .is_fused = is_fused,
                 .has_spectra = stage.spectrum_pitch != 0,
                 .is_sparse = launch.lines <= tuning::fft::kFewGroups * lines,
                 .is_small = stage.transforms * tables.length <= tuning::fft::kSmallVariantPoints &&
                             int64_t{lines} * stage.length <= tuning::fft::kSmallTilePoints,
                 .most_bytes = tables.limits.most_bytes,
                 .input = input,
                 .output = output,
                 .has_window_pairs = has_window_pairs,
                 .detrend = launch.steps.detrend,
                 .branch = launch.steps.branch,
                 .has_partner = launch.steps.partner != nullptr};
}

}  // namespace isokern::detail::fft_ptx
