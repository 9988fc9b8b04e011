#include "isokern/detail/cuda_reduce.cuh"
#include "ops/arrays/reduce/kernels.hpp"
#include "ops/arrays/widening.hpp"

namespace isokern::detail {
namespace {

template <class Operator, class Batch>
void reduce_with(const CudaScope& scope, const Operator& op, const Batch& batch,
                 const ArrayOperands& operands) {
  if (operands.state == nullptr) {
    return cuda_reduce(scope, op, batch, operands.shape, StoreReduced<Operator>{operands.output});
  }
  cuda_advance(scope, op, batch, operands.position, operands.shape.length,
               static_cast<Carry<typename Operator::Value>*>(operands.state));
}

void reduce_on_gpu(const Device& device, const ArrayOperands& operands) {
  const CudaScope scope(device);
  if (operands.widens) return reduce_with(scope, Add<uint64_t>{}, WideningReduceBatch(operands), operands);
  visit_reduce_operator(operands.dtype, operands.op,
                        [&](const auto& op) { reduce_with(scope, op, ArrayBatch(op, operands), operands); });
}

}  // namespace

ReduceKernels ReduceKernels::cuda() { return {{reduce_on_gpu}}; }

}  // namespace isokern::detail
