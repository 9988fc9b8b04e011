#pragma once

#include <forward_list>
#include <map>
#include <optional>
#include <vector>

#include "ops/fuse/kernel_call.hpp"
#include "ops/fuse/plan.hpp"

namespace isokern::detail {

/// The arrays of one call, which come to the working device when a kernel first needs them.
class Frame {
 public:
  Frame(const FusedPlan& plan, const Device& device);

  /// Has a stored node written to this array, which is on the device.
  void place(NodeId id, const Array& array) { slots_[plan_.program().slot_of(id)] = array; }

  /// That of a source or a stored node. The reference lasts as long as the frame.
  const Array& array_of(NodeId id);

  /// A call with its tables, its parameters and its fault.
  KernelCall call_of(const FusedKernel& kernel);
  /// The kernel's inputs, broadcast to `shape`.
  Box inputs_of(const FusedKernel& kernel, const Shape& shape);

  /// Waits for the device, if an index may have been out of range.
  void throw_if_faulted() const;

 private:
  codegen::Strided walk_of(const FusedKernel::Input& input, const Shape& shape);

  const FusedPlan& plan_;
  const Graph& graph_;
  Device device_;
  std::vector<std::optional<Array>> slots_;
  std::map<NodeId, Array> reshaped_;
  std::forward_list<Array> tables_;
  std::optional<Array> fault_;
};

}  // namespace isokern::detail
