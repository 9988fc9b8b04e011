#include "ops/dsp/strided_lines.hpp"

#include <algorithm>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/operand_plan.hpp"
#include "core/placement.hpp"
#include "ops/dsp/pieces.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

bool kernels_can_index(const Device& device, const Array& array, int axis, int64_t reach) {
  if (array.device() != memory_of(device) || array.size() == 0) return false;
  const int64_t stride = array.strides()[axis];
  const auto [first, end] = address_range(array);
  const __int128 line_numbers =
      __int128{array.shape()[axis] + reach} * stride * (is_complex(array.dtype()) ? 2 : 1);
  return stride > 0 && first == reinterpret_cast<intptr_t>(array.raw_data()) &&
         end - first <= launch_limit(device) && line_numbers < INT32_MAX;
}

/// The first item of each line.
Array line_starts(const Array& array, int rank, int axis) {
  Shape shape = array.shape();
  Shape strides = array.strides();
  shape[axis] = 1;
  shape.resize(rank);
  strides.resize(rank);
  return array.as_strided(shape, strides);
}

Frames frames_along(const Array& array, int axis, const std::vector<OperandPlan::Axis>& batch, int operand) {
  Frames frames = Frames::of({array.raw_data(), array.dtype(), array.shape()[axis]});
  const int64_t parts = frames.step;
  const int64_t stride = array.strides()[axis];
  frames.step *= stride;
  frames.length *= stride;
  frames.pitch = batch.empty() ? 0 : parts * batch.front().strides[operand];
  if (batch.size() == 2) {
    frames.per_row = batch.back().extent;
    frames.skip = parts * batch.back().strides[operand];
  }
  return frames;
}

}  // namespace

std::optional<StridedLines> strided_lines(const Device& device, const Array& input, const Array& output,
                                          int axis, int64_t reach) {
  const int rank = std::min(input.rank(), output.rank());
  if (!kernels_can_index(device, input, axis, reach) || !kernels_can_index(device, output, axis, 0))
    return {};
  if (rank == 1) return StridedLines{1, frames_along(input, axis, {}, 0), frames_along(output, axis, {}, 1)};
  const Array sources = line_starts(input, rank, axis);
  const Array destinations = line_starts(output, rank, axis);
  const OperandPlan plan({sources, destinations});
  if (plan.axes().size() > 2) return {};
  const Frames from = frames_along(input, axis, plan.axes(), 0);
  if (from.pitch < std::min(from.step, from.skip) &&
      std::min(from.step, from.skip) > tuning::dsp::kNearStrideElements)
    return {};
  return StridedLines{destinations.size(), from, frames_along(output, axis, plan.axes(), 1)};
}

}  // namespace isokern::detail
