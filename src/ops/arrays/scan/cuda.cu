#include "isokern/detail/cuda_reduce.cuh"
#include "isokern/detail/cuda_scan.cuh"
#include "ops/arrays/scan/kernels.hpp"
#include "ops/arrays/widening.hpp"

namespace isokern::detail {
namespace {

template <class Operator, class Batch>
void scan_with(const CudaScope& scope, const Operator& op, const Batch& batch,
               const ArrayOperands& operands) {
  using State = Carry<typename Operator::Value>;
  std::shared_ptr<State> earlier;
  if (operands.state != nullptr) {
    // The state advances first, since a scan in place destroys its input.
    earlier = scratch<State>(scope.device(), 1);
    transfer(scope.device(), earlier.get(), scope.device(), operands.state, sizeof(State));
    cuda_advance(scope, op, batch, operands.position, operands.shape.length,
                 static_cast<State*>(operands.state));
  }
  cuda_scan(scope, op, batch, operands.shape, batch.initial(op, operands), operands.position, earlier.get());
}

void scan_on_gpu(const Device& device, const ArrayOperands& operands) {
  const CudaScope scope(device);
  if (operands.widens)
    return scan_with(scope, Add<uint64_t>{}, WideningScanBatch(operands, operands.output), operands);
  visit_scan_operator(operands.dtype, operands.op, operands.heads != nullptr, [&](const auto& op) {
    scan_with(scope, op, ArrayBatch(op, operands, operands.output), operands);
  });
}

}  // namespace

ScanKernels ScanKernels::cuda() { return {{scan_on_gpu}}; }

}  // namespace isokern::detail
