#include "ops/fuse/kernel_call.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/operand_plan.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/fuse/tuning.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kMostOnGpu = INT32_MAX;

struct Transposition {
  size_t operand;
  size_t rows;  ///< The axis along which it is densest.
};

/// The first operand that is denser along another axis than along `columns`.
std::optional<Transposition> find_transposition(const Box& box, size_t columns) {
  for (size_t k = 0; k < box.operands.size(); ++k) {
    const codegen::Strided& operand = box.operands[k];
    size_t densest = columns;
    for (size_t axis = 0; axis < columns && operand.data != nullptr; ++axis) {
      const int64_t distance = std::abs(operand.strides[axis]);
      if (distance > 0 && distance < std::abs(operand.strides[densest])) densest = axis;
    }
    if (densest != columns) return Transposition{k, densest};
  }
  return {};
}

/// Makes an axis count blocks of `size` items, and adds an axis within a block at `place`.
void split_axis(Box& box, size_t axis, int64_t size, size_t place) {
  box.extents[axis] /= size;
  box.extents.insert(box.extents.begin() + place, size);
  for (codegen::Strided& operand : box.operands) {
    const int64_t stride = operand.strides[axis];
    operand.strides[axis] *= size;
    operand.strides.insert(operand.strides.begin() + place, stride);
  }
}

}  // namespace

int64_t Box::size() const {
  int64_t size = 1;
  for (const int64_t extent : extents) size *= extent;
  return size;
}

Box merged(const Box& box, std::optional<int> leading_operand) {
  OperandPlan plan;
  for (size_t axis = 0; axis < box.extents.size(); ++axis) {
    Shape strides;
    for (const codegen::Strided& operand : box.operands) strides.push_back(operand.strides[axis]);
    plan.append({box.extents[axis], std::move(strides)});
  }
  if (leading_operand) plan.follow_memory_of(*leading_operand);
  Box result{{}, box.operands};
  for (const OperandPlan::Axis& axis : plan.axes()) result.extents.push_back(axis.extent);
  if (result.extents.empty()) result.extents = {1};
  for (size_t k = 0; k < result.operands.size(); ++k) {
    Shape& strides = result.operands[k].strides = Shape(result.extents.size(), 1);
    std::ranges::transform(plan.axes(), strides.begin(), [&](const auto& axis) { return axis.strides[k]; });
  }
  return result;
}

Box with_axes(const Box& box, const Shape& axes) {
  Box result{{}, box.operands};
  for (const int64_t axis : axes) result.extents.push_back(box.extents[axis]);
  for (size_t k = 0; k < box.operands.size(); ++k) {
    result.operands[k].strides.clear();
    for (const int64_t axis : axes) result.operands[k].strides.push_back(box.operands[k].strides[axis]);
  }
  return merged(result);
}

int64_t KernelCall::bytes_of(size_t operand) const {
  const codegen::Code& code = kernel_.code;
  if (operand >= code.inputs.size()) return itemsize(code.outputs[operand - code.inputs.size()].dtype);
  return code.inputs[operand] ? itemsize(code.inputs[operand].value()) : 0;
}

void KernelCall::narrow(Box& box, size_t axis, int64_t first, int64_t count) const {
  box.extents[axis] = count;
  for (size_t k = 0; k < box.operands.size(); ++k) {
    codegen::Strided& operand = box.operands[k];
    const int64_t offset = first * operand.strides[axis];
    if (operand.data == nullptr) {
      operand.start += offset;
    } else {
      operand.data = static_cast<char*>(operand.data) + offset * bytes_of(k);
    }
  }
}

std::optional<size_t> KernelCall::axis_to_cut(const Device& device, const Box& box) const {
  if (box.extents.size() > codegen::Launch::kMostAxes)
    return std::min_element(box.extents.begin(), box.extents.end() - 1) - box.extents.begin();
  if (!device.is_gpu()) return {};
  if (box.size() > kMostOnGpu) return 0;
  const int64_t most_bytes = chunk_bytes(device, true);
  for (size_t k = 0; k < box.operands.size(); ++k) {
    Shape reaches = box.extents;
    int64_t span = 1;
    for (size_t axis = 0; axis < reaches.size(); ++axis)
      span += reaches[axis] = (reaches[axis] - 1) * std::abs(box.operands[k].strides[axis]);
    if (span > kMostOnGpu || span * bytes_of(k) > most_bytes)
      return std::ranges::max_element(reaches) - reaches.begin();
  }
  return {};
}

bool KernelCall::fits_one_launch(const Device& device, const Box& box) const {
  return !axis_to_cut(device, merged(box));
}

void KernelCall::run(const Device& device, const Box& box) const {
  if (box.extents.size() == 1) return run_merged(device, box);
  run_merged(device, merged(box, static_cast<int>(kernel_.inputs.size())));
}

void KernelCall::run_merged(const Device& device, const Box& box) const {
  const std::optional<size_t> axis = axis_to_cut(device, box);
  if (!axis) return launch_in_patches(device, box);
  // A power of two keeps the second part aligned.
  const int64_t half = items_within(box.extents[*axis] - 1, 1);
  for (const auto& [first, count] :
       {std::pair<int64_t, int64_t>(0, half), {half, box.extents[*axis] - half}}) {
    Box part = box;
    narrow(part, *axis, first, count);
    InterruptScope::poll();
    run(device, part);
  }
}

void KernelCall::launch_in_patches(const Device& device, const Box& box) const {
  const size_t rank = box.extents.size();
  if (rank == 1 || rank + 2 > codegen::Launch::kMostAxes ||
      box.size() <
          (device.is_gpu() ? tuning::fuse::kLeastPatchedGpuElements : tuning::fuse::kLeastPatchedCpuElements))
    return launch(device, box);
  // A short last axis, as of a complex number's parts, stays whole.
  const bool has_short_runs =
      box.extents.back() < tuning::fuse::kPatchColumns &&
      std::ranges::all_of(box.operands, [](const auto& each) { return std::abs(each.strides.back()) <= 1; });
  const size_t columns = rank - (has_short_runs ? 2 : 1);
  const std::optional<Transposition> found = find_transposition(box, columns);
  if (!found || box.extents[columns] < tuning::fuse::kPatchColumns) return launch(device, box);
  const int64_t bytes = bytes_of(found->operand);
  const int64_t height = std::min(box.extents[found->rows], tuning::fuse::kPatchRows);
  // The CPU transposes wider elements in vectors.
  const bool gains = device.is_gpu() ? height * bytes >= tuning::fuse::kLeastRowsBytes
                                     : height == tuning::fuse::kPatchRows && (has_short_runs || bytes < 4);
  if (!gains) return launch(device, box);
  Box patches = box;
  for (const auto& [axis, size] : {std::pair(found->rows, height), {columns, tuning::fuse::kPatchColumns}}) {
    const int64_t rest = box.extents[axis] % size;
    if (rest == 0) continue;
    Box edge = patches;
    patches.extents[axis] -= rest;
    narrow(edge, axis, patches.extents[axis], rest);
    launch_in_patches(device, edge);
  }
  split_axis(patches, found->rows, height, columns + 1);
  split_axis(patches, columns, tuning::fuse::kPatchColumns, columns + 2);
  launch(device, patches);
}

void KernelCall::fold(const Device& device, const Box& box, int64_t line_length) const {
  launch(device, merged(box), line_length);
}

void KernelCall::launch(const Device& device, const Box& box, int64_t line_length) const {
  const std::span<const codegen::Strided> operands = box.operands;
  executable_.run(device, {box.extents, operands.first(kernel_.inputs.size()),
                           operands.subspan(kernel_.inputs.size()), tables, parameters, fault, line_length});
}

}  // namespace isokern::detail
