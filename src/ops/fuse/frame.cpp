#include "ops/fuse/frame.hpp"

#include <fmt/format.h>

#include <cstring>

#include "core/backend.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

/// A copy on the device, in which what was broadcast still is.
Array brought_to(const Device& device, const Array& array) {
  if (array.is_contiguous() || array.size() == 0) return array.to(device);
  Shape distinct = array.shape();
  const Shape strides = array.strides();
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (strides[axis] == 0) distinct[axis] = 1;
  }
  return array.as_strided(distinct, strides).to(device).broadcast_to(array.shape());
}

Shape packed_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

void broadcast_strides(Shape& strides, const Shape& from, const Shape& to) {
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) strides[axis] = 0;
  }
  if (to.size() > from.size()) strides.insert(strides.begin(), to.size() - from.size(), 0);
}

}  // namespace

Frame::Frame(const FusedPlan& plan, const Device& device)
    : plan_(plan), graph_(plan.program().graph()), device_(device), slots_(plan.program().slots()) {
  if (!plan.program().can_fault()) return;
  if (is_capturing(device)) {
    throw Unsupported(
        "a CUDA graph cannot report an index that is out of range; use take with the mode clip or wrap");
  }
  fault_ = Array::zeros({sizeof(codegen::Fault) / sizeof(int64_t)}, DType::int64, device);
}

const Array& Frame::array_of(NodeId id) {
  const Node& node = graph_[id];
  if (node.kind == NodeKind::reshape || node.kind == NodeKind::parts) {
    if (const auto known = reshaped_.find(id); known != reshaped_.end()) return known->second;
    const Array& array = array_of(node.operands[0]);
    return reshaped_[id] = node.kind == NodeKind::parts ? parts_of(array)
                                                        : array.contiguous().reshape(plan_.shape_of(id));
  }
  std::optional<Array>& slot = slots_[plan_.program().slot_of(id)];
  if (slot) return *slot;
  if (node.kind != NodeKind::argument)
    return slot.emplace(Array::empty(plan_.shape_of(id), node.dtype(), device_));
  const Array& given = *plan_.arguments()[node.number].array;
  return given.device() == memory_of(device_) ? given : slot.emplace(brought_to(device_, given));
}

KernelCall Frame::call_of(const FusedKernel& kernel) {
  KernelCall call(kernel, device_);
  call.parameters.reserve(kernel.parameters.size());
  for (const NodeId id : kernel.parameters) call.parameters.push_back(plan_.bits_of(id));
  for (const NodeId id : kernel.tables) {
    // A kernel reads element 0 in the place of one that is out of range.
    const Array& table = array_of(id);
    const Array& packed = tables_.emplace_front(table.size() == 0 ? Array::zeros({1}, table.dtype(), device_)
                                                                  : table.contiguous());
    if (packed.size_bytes() > chunk_bytes(device_, true)) {
      throw Unsupported(graph_.blame(
          id, fmt::format("a kernel on {} can index at most {} of one array; use another device",
                          device_.name(), format_bytes(static_cast<double>(chunk_bytes(device_, true))))));
    }
    call.tables.push_back({packed.raw_data(), packed.size()});
  }
  if (fault_) call.fault = static_cast<codegen::Fault*>(fault_->raw_data());
  return call;
}

codegen::Strided Frame::walk_of(const FusedKernel::Input& input, const Shape& shape) {
  const Array* array = graph_.counts(input.source) ? nullptr : &array_of(input.source);
  const Shape* seen = &plan_.shape_of(input.source);
  Shape strides = array != nullptr ? array->strides() : packed_strides(*seen);
  int64_t offset = 0;
  for (const NodeId id : input.views) {
    const Node& view = graph_[id];
    broadcast_strides(strides, *seen, plan_.shape_of(view.operands[0]));
    seen = &plan_.shape_of(id);
    if (view.kind == NodeKind::expand_dims) {
      strides.insert(strides.begin() + view.number, 0);
    } else if (view.kind == NodeKind::transpose) {
      const Shape earlier = strides;
      std::ranges::transform(view.axes, strides.begin(), [&](int64_t axis) { return earlier[axis]; });
    } else {
      offset += plan_.integer_of(id) * strides[view.number];
      if (view.kind == NodeKind::pick) {
        strides.erase(strides.begin() + view.number);
      } else if ((*seen)[view.number] > 1) {
        strides[view.number] *= plan_.integer_of(view.operands[3]);
      }
    }
  }
  broadcast_strides(strides, *seen, shape);
  if (array == nullptr) return {nullptr, std::move(strides), offset};
  return {static_cast<char*>(array->raw_data()) + offset * itemsize(array->dtype()), std::move(strides)};
}

Box Frame::inputs_of(const FusedKernel& kernel, const Shape& shape) {
  Box box{shape, {}};
  box.operands.reserve(kernel.inputs.size() + kernel.stored.size());
  for (const FusedKernel::Input& input : kernel.inputs) box.operands.push_back(walk_of(input, shape));
  return box;
}

void Frame::throw_if_faulted() const {
  if (!fault_) return;
  codegen::Fault fault;
  std::memcpy(static_cast<void*>(&fault), fault_->to(Device()).raw_data(), sizeof(fault));
  if (fault.is_taken == 0) return;
  const auto id = static_cast<NodeId>(fault.code);
  throw InvalidArgument(graph_.blame(
      id, out_of_range(fault.value, graph_[id].number, plan_.integer_of(graph_[id].operands[1])) +
              "; where() and & do not guard an index, so clip it, or use take with the mode clip"));
}

}  // namespace isokern::detail
