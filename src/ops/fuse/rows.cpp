#include "ops/fuse/rows.hpp"

#include <algorithm>

#include "core/layout.hpp"
#include "core/operand_plan.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/fuse/tuning.hpp"

namespace isokern::detail {
namespace {

/// A result with all the axes of the terms. It has one item along those that it has dropped.
Array with_all_axes(const Array& result, const RowStructure& rows, NodeId id) {
  Shape shape = result.shape();
  Shape strides = result.strides();
  for (int axis = 0; axis < rows.rank; ++axis) {
    if ((rows.roles[id].dropped >> axis & 1) == 0) continue;
    shape.insert(shape.begin() + axis, 1);
    strides.insert(strides.begin() + axis, 0);
  }
  return result.as_strided(std::move(shape), std::move(strides));
}

bool run_as_one_kernel(const FusedPlan& plan, const Device& device, Frame& frame, const Shape& shape) {
  const FusedProgram& program = plan.program();
  const RowStructure& rows = program.rows().value();
  int64_t length = 1;
  bool are_neighbours = false;
  for (int axis = 0; axis < rows.rank; ++axis) {
    if (shape[axis] == 1) continue;
    are_neighbours = std::ranges::count(rows.axes, axis) != 0;
    if (are_neighbours) length *= shape[axis];
  }
  if (!are_neighbours || length > tuning::fuse::kLongestOnChipElements) return false;
  const FusedKernel& kernel = program.kernel(program.written(), Closing::rows);
  const KernelCall call = frame.call_of(kernel);
  if (length > call.executable().longest_row()) return false;
  Box box = frame.inputs_of(kernel, shape);
  for (const NodeId id : kernel.stored) {
    const Array output = with_all_axes(frame.array_of(id), rows, id).broadcast_to(shape);
    box.operands.push_back({output.raw_data(), output.strides()});
  }
  Shape order = all_axes(rows.rank, rows.axes);
  order.insert(order.end(), rows.axes);
  box = with_axes(box, order);
  if (!call.fits_one_launch(device, box)) return false;
  call.fold(device, box, length);
  return true;
}

/// Some items of one axis of the terms, at one index of each earlier axis.
class CachedParts {
 public:
  CachedParts(const Shape& shape, int axis, int64_t items) : shape_(shape), axis_(axis), items_(items) {}

  int64_t count() const {
    int64_t parts = ceil_div(shape_[axis_], items_);
    for (int earlier = 0; earlier < axis_; ++earlier) parts *= shape_[earlier];
    return parts;
  }

  /// Of an array whose first axis is `first_axis` of the terms.
  Array part_of(Array array, int64_t number, int first_axis) const {
    for (int axis = axis_; axis >= 0; --axis) {
      const int64_t items = axis == axis_ ? items_ : 1;
      const int64_t parts = ceil_div(shape_[axis], items);
      const int64_t begin = number % parts * items;
      number /= parts;
      if (axis >= first_axis && array.shape()[axis - first_axis] > 1)
        array = array.slice(begin, std::min(begin + items, shape_[axis]), axis - first_axis);
    }
    return array;
  }

 private:
  const Shape& shape_;
  int axis_;
  int64_t items_;
};

bool run_in_cache(const FusedPlan& plan, const Device& device, Frame& frame, const Shape& shape) {
  const FusedProgram& program = plan.program();
  const RowStructure& rows = program.rows().value();
  const int64_t size = checked_size(shape, DType::uint8);
  const int64_t bytes = itemsize(program.written_dtype(rows.reductions[0]));
  // One pass is all that a closing reduction takes.
  const bool has_one_pass =
      rows.reductions.size() == 1 &&
      std::ranges::all_of(program.written(), [&](NodeId id) { return rows.is_per_row(id); });
  if (!rows.has_plain_arguments || has_one_pass || rows.axes[0] == 0 ||
      size * bytes <= 2 * tuning::fuse::kCachedPartBytes)
    return false;
  int axis = 0;
  int64_t item_bytes = size * bytes / shape[0];
  while (item_bytes > tuning::fuse::kCachedPartBytes && axis + 1 < rows.axes[0]) item_bytes /= shape[++axis];
  if (item_bytes > tuning::fuse::kLongestCachedRowBytes) return false;
  const CachedParts parts(shape, axis, std::max<int64_t>(tuning::fuse::kCachedPartBytes / item_bytes, 1));

  std::vector<Array> arrays(plan.arguments().size());
  for (const NodeId id : program.live()) {
    const Node& node = program.graph()[id];
    if (node.kind != NodeKind::argument || node.is_on_host) continue;
    arrays[node.number] = frame.array_of(id);
    // It may be used for its size alone.
    if (node.rank > rows.rank ||
        !std::equal(plan.shape_of(id).rbegin(), plan.shape_of(id).rend(), shape.rbegin(),
                    [](int64_t own, int64_t all) { return own == all || own == 1; }))
      return false;
  }
  std::vector<Array> results;
  for (const NodeId id : program.written()) results.push_back(frame.array_of(id));
  static const Device serial("serial");
  for_each_task(threads_for(device, parts.count(), 1), parts.count(), [&](int64_t number, int) {
    std::vector<Array> inputs = arrays;
    std::vector<Argument> arguments(plan.arguments().begin(), plan.arguments().end());
    for (size_t k = 0; k < inputs.size(); ++k) {
      if (inputs[k].size() == 0) continue;
      inputs[k] = parts.part_of(arrays[k], number, rows.rank - arrays[k].rank());
      arguments[k] = inputs[k];
    }
    // The axes that a result has dropped come after those that are cut.
    std::vector<Array> outputs;
    outputs.reserve(results.size());
    for (const Array& result : results) outputs.push_back(parts.part_of(result, number, 0));
    FusedPlan(plan, arguments).run_on(serial, outputs);
  });
  return true;
}

}  // namespace

bool run_by_rows(const FusedPlan& plan, const Device& device, Frame& frame) {
  const FusedProgram& program = plan.program();
  if (!program.rows() || program.rows()->axes.empty() || program.are_calls_cached()) return false;
  const RowStructure& rows = program.rows().value();
  const Shape& shape = plan.shape_of(program.value_of(rows.reductions[0]));
  const auto has_those_terms = [&](NodeId id) { return plan.shape_of(program.value_of(id)) == shape; };
  const auto fits = [&](NodeId id) { return rows.is_per_row(id) || plan.shape_of(id) == shape; };
  if (std::ranges::count(shape, 0) > 0 || !std::ranges::all_of(rows.reductions, has_those_terms) ||
      !std::ranges::all_of(program.written(), fits))
    return false;
  if (device.kind() == DeviceKind::cuda) return run_as_one_kernel(plan, device, frame, shape);
  return !device.is_gpu() && run_in_cache(plan, device, frame, shape);
}

}  // namespace isokern::detail
