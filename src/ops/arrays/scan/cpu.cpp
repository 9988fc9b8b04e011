#include <concepts>

#include "isokern/detail/cpu_engine.hpp"
#include "ops/arrays/scan/kernels.hpp"
#include "ops/arrays/widening.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/arrays/scan/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "ops/arrays/scan/integer_worker-inl.hpp"
#include "ops/arrays/scan/tree_worker-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

template <class Operator>
struct WorkerFor {
  using Type = TreeWorker<Operator>;
};

template <std::integral T>
struct WorkerFor<Add<T>> {
  using Type = IntegerSumWorker<T>;
};

template <class Operator, class Batch>
void scan_with(const Device& device, const Operator& op, const Batch& batch, const ArrayOperands& operands) {
  // Stores that bypass the cache save reading the output first, once it is too large to stay there.
  constexpr int64_t kCachedBytes = 16 << 20;
  const BatchShape& shape = operands.shape;
  const bool reread = operands.output == operands.input || (operands.exclusive && kIsSegmented<Operator>);
  const bool streaming = !reread && shape.lines() * shape.length * itemsize(operands.dtype) > kCachedBytes;

  const typename WorkerFor<Operator>::Type worker(op, shape.length, streaming);
  if (operands.state == nullptr)
    return cpu_scan(device, op, batch, shape, batch.initial(op, operands), worker);
  scan_line(threads_for(device, shape.length, kCpuGrain), op, batch.line(0), shape.length,
            batch.initial(op, operands), *static_cast<Carry<typename Operator::Value>*>(operands.state),
            worker);
}

}  // namespace

void scan_vectors(const Device& device, const ArrayOperands& operands) {
  if (operands.widens)
    return scan_with(device, Add<uint64_t>{}, WideningScanBatch(operands, operands.output), operands);
  visit_scan_operator(operands.dtype, operands.op, operands.heads != nullptr, [&](const auto& op) {
    scan_with(device, op, ArrayBatch(op, operands, operands.output), operands);
  });
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {

HWY_EXPORT(scan_vectors);

ScanKernels ScanKernels::cpu() { return {{HWY_DYNAMIC_DISPATCH(scan_vectors)}}; }

}  // namespace isokern::detail
#endif
