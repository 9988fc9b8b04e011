#include "ops/dsp/strided_lines.hpp"

#include <algorithm>

#include "core/layout.hpp"
#include "core/operand_plan.hpp"
#include "core/placement.hpp"
#include "ops/dsp/pieces.hpp"

namespace isokern::detail {
namespace {

/// The first item of each line, for an array that a kernel can index.
std::optional<Array> line_starts(const Device& device, const Array& array, int rank, int axis,
                                 int64_t reach) {
  if (array.device() != memory_of(device) || array.size() == 0) return {};
  Shape shape = array.shape();
  Shape strides = array.strides();
  const auto [first, end] = address_range(array);
  const __int128 line_bytes = __int128{shape[axis] + reach} * strides[axis] * itemsize(array.dtype());
  if (strides[axis] <= 0 || first != reinterpret_cast<intptr_t>(array.raw_data()) ||
      end - first > launch_limit(device) || line_bytes / itemsize(part_dtype(array.dtype())) >= INT32_MAX)
    return {};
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
  const std::optional<Array> sources = line_starts(device, input, rank, axis, reach);
  const std::optional<Array> destinations = line_starts(device, output, rank, axis, 0);
  if (!sources || !destinations) return {};
  const OperandPlan plan({*sources, *destinations});
  if (plan.axes().size() > 2) return {};
  const Frames from = frames_along(input, axis, plan.axes(), 0);
  // Neither a line's points nor neighbouring lines would then be read together.
  constexpr int64_t kNear = 8;
  if (from.pitch < std::min(from.step, from.skip) && std::min(from.step, from.skip) > kNear) return {};
  return StridedLines{destinations->size(), from, frames_along(output, axis, plan.axes(), 1)};
}

}  // namespace isokern::detail
