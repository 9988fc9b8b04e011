#include "isokern/detail/cpu_engine.hpp"
#include "ops/arrays/reduce/kernels.hpp"
#include "ops/arrays/widening.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/arrays/reduce/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "ops/arrays/vector_ops-inl.hpp"
#include "ops/arrays/widening-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

constexpr int kFanIn = 16;

template <class T>
constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

/// One vector that holds, in order, the totals of the blocks that make up `Vectors` vectors of values.
template <int Vectors, class Operator, class T>
HWY_INLINE auto block_totals(const Operator& op, const T* values) {
  const hn::ScalableTag<T> d;
  if constexpr (Vectors == 1) {
    return hn::LoadU(d, values);
  } else {
    const auto low = block_totals<Vectors / 2>(op, values);
    const auto high = block_totals<Vectors / 2>(op, values + Vectors / 2 * kLanes<T>);
#if HWY_TARGET != HWY_SCALAR
    // Integers give the same total in any order, so their lanes need no shuffling.
    if constexpr (std::is_floating_point_v<T>) {
      return combine(op, hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
    }
#endif
    return combine(op, low, high);
  }
}

/// The total of a contiguous block of at least two vectors.
template <class Operator, class T>
T vector_total(const Operator op, const T* values, int64_t size) {
  constexpr int64_t kStep = kFanIn * kLanes<T>;
  const hn::ScalableTag<T> d;
  HWY_ALIGN T totals[kCpuBlock / kFanIn];
  for (; size >= kStep; size /= kFanIn, values = totals) {
    // A core reads memory faster from several pages at once; the block after a whole one is likely next.
    const bool whole = size == kCpuBlock;
    const int64_t apart = whole ? size / 4 : size;
    for (int64_t first = 0; first < apart; first += kStep) {
      for (int64_t i = first; i < size; i += apart) {
        for (int64_t j = 0; whole && j < kStep; j += 64 / sizeof(T))
          __builtin_prefetch(values + kCpuBlock + i + j, 0, 2);
        hn::Store(block_totals<kFanIn>(op, values + i), d, totals + i / kFanIn);
      }
    }
  }
  for (; size > kLanes<T>; size /= 2, values = totals) {
    for (int64_t i = 0; i < size; i += 2 * kLanes<T>)
      hn::Store(block_totals<2>(op, values + i), d, totals + i / 2);
  }
  return reduce_serially(op, TotalsLine<Operator>{totals, 0}, 0, size);
}

/// The first index that holds the bits of `wanted`, which is among the values.
template <class T>
int64_t find_bits(const T* values, T wanted) {
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const auto bits = hn::Set(du, bit_cast<BitsOf<T>>(wanted));
  for (int64_t i = 0;; i += kLanes<T>) {
    const intptr_t lane = hn::FindFirstTrue(du, hn::Eq(hn::BitCast(du, hn::LoadU(d, values + i)), bits));
    if (lane >= 0) return i + lane;
  }
}

template <class Operator>
struct VectorWorker {
  using T = typename Operator::Element;

  Operator op;

  typename Operator::Value total(const ArrayLine<Operator>& line, Block block) const {
    if (line.stride != 1 || block.size < 2 * kLanes<T>) return SerialWorker<Operator>{op}.total(line, block);
    const T* values = line.input + block.offset;
    if constexpr (kLocates<Operator>) {
      const T extreme = vector_total(op.extreme, values, block.size);
      return line.lift(extreme, block.offset + find_bits(values, extreme));
    } else {
      return vector_total(op, values, block.size);
    }
  }

  template <int Run>
  uint64_t total(const WideningLine<Run>& line, Block block) const {
    return line.stride == 1 ? widen_block<false>(line, block) : SerialWorker<Operator>{op}.total(line, block);
  }
};

template <class Operator, class Batch>
void reduce_with(const Device& device, const Operator& op, const Batch& batch,
                 const ArrayOperands& operands) {
  const VectorWorker<Operator> worker{op};
  const BatchShape& shape = operands.shape;
  if (operands.state == nullptr) {
    return cpu_reduce(device, op, batch, shape, StoreReduced<Operator>{operands.output}, worker);
  }
  reduce_line(threads_for(device, shape.length, kCpuGrain), op, batch.line(0), shape.length,
              *static_cast<Carry<typename Operator::Value>*>(operands.state), worker);
}

}  // namespace

void reduce_vectors(const Device& device, const ArrayOperands& operands) {
  if (operands.widens) return reduce_with(device, Add<uint64_t>{}, WideningReduceBatch(operands), operands);
  visit_reduce_operator(operands.dtype, operands.op,
                        [&](const auto& op) { reduce_with(device, op, ArrayBatch(op, operands), operands); });
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {

HWY_EXPORT(reduce_vectors);

ReduceKernels ReduceKernels::cpu() { return {{HWY_DYNAMIC_DISPATCH(reduce_vectors)}}; }

}  // namespace isokern::detail
#endif
