#include "backends/jit/memory.hpp"
#include "core/operand_plan.hpp"
#include "ops/arrays/copy/strided.hpp"

namespace isokern::detail {
namespace {

void copy_strided(const Array& destination, const Array& source) {
  OperandPlan plan({destination, source});
  plan.follow_memory_of(0);
  std::vector<jit::CopyAxis> axes;
  for (const auto& [extent, strides] : plan.axes()) axes.push_back({extent, strides[0], strides[1]});
  jit::copy_elements(*jit::Context::of(source.device()), destination.raw_data(), source.raw_data(),
                     itemsize(source.dtype()), axes);
}

}  // namespace

StridedCopyKernels StridedCopyKernels::jit() { return {copy_strided}; }

}  // namespace isokern::detail
