#pragma once

#include <cstdint>

#include "isokern/detail/tree.hpp"
#include "ops/arrays/operands.hpp"
#include "ops/arrays/operators.hpp"

namespace isokern::detail {

/// One line of an array, in the form that the engines ask for.
template <class Operator>
struct ArrayLine {
  using T = typename Operator::Element;
  using Value = typename Operator::Value;
  static constexpr int kRun = 16 / sizeof(T);

  const T* input;
  T* output;
  int64_t stride;
  int64_t position;
  const uint8_t* heads;
  int64_t head_stride;
  bool heads_shared;
  bool exclusive;
  T first_output;    ///< Of an exclusive scan.
  T segment_output;  ///< Of an exclusive scan, at a head.

  ISOKERN_INLINE bool is_first(int64_t i) const { return i + position == 0; }

  /// The first element is never a head, so that the initial value reaches it.
  ISOKERN_INLINE bool is_head(int64_t i) const {
    if constexpr (kIsSegmented<Operator>) return heads[i * head_stride] != 0 && !is_first(i);
    return false;
  }

  ISOKERN_INLINE Value lift(T element, int64_t i) const {
    if constexpr (kIsSegmented<Operator>) {
      return {element, is_head(i) ? 1U : 0U};
    } else if constexpr (kLocates<Operator>) {
      return {element, position + i};
    } else {
      return element;
    }
  }

  ISOKERN_INLINE static T element_of(const Value& value) {
    if constexpr (std::is_same_v<Value, T>) {
      return value;
    } else {
      return value.value;
    }
  }

  ISOKERN_INLINE T output_at(int64_t i, const Value& before, const Value& after,
                             bool may_be_first = true) const {
    if (!exclusive) return element_of(after);
    if (may_be_first && is_first(i)) return first_output;
    return is_head(i) ? segment_output : element_of(before);
  }

  ISOKERN_INLINE Value load(int64_t i) const { return lift(input[i * stride], i); }
  ISOKERN_INLINE void store(int64_t i, const Value& before, const Value& after) const {
    output[i * stride] = output_at(i, before, after);
  }

  /// The line that starts `offset` elements further on.
  ISOKERN_INLINE ArrayLine beside(int64_t offset) const {
    ArrayLine line = *this;
    line.input += offset;
    line.output += offset;
    if constexpr (kIsSegmented<Operator>) line.heads += heads_shared ? 0 : offset;
    return line;
  }

#ifdef __CUDACC__
  struct Run {
    T elements[kRun];
  };

  __device__ bool is_packed(int64_t i) const {
    return stride == 1 &&
           (reinterpret_cast<uintptr_t>(input + i) | reinterpret_cast<uintptr_t>(output + i)) % 16 == 0;
  }

  // Each element is touched once, so loads and stores ask the cache not to keep it.
  __device__ __forceinline__ void load_run(int64_t i, Value (&run)[kRun]) const {
    const auto loaded = bit_cast<Run>(__ldcs(reinterpret_cast<const uint4*>(input + i)));
    ISOKERN_UNROLL
    for (int j = 0; j < kRun; ++j) run[j] = lift(loaded.elements[j], i + j);
  }

  __device__ __forceinline__ void store_run(int64_t i, const Value (&prefixes)[kRun + 1]) const {
    Run run;
    ISOKERN_UNROLL
    for (int j = 0; j < kRun; ++j) run.elements[j] = output_at(i + j, prefixes[j], prefixes[j + 1], j == 0);
    __stcs(reinterpret_cast<uint4*>(output + i), bit_cast<uint4>(run));
  }
#endif
};

template <class Operator>
struct ArrayBatch {
  using T = typename Operator::Element;

  ArrayLine<Operator> first_line;
  BatchShape shape;

  /// A reduction stores nothing; it leaves `output` null, and the input stands in.
  ArrayBatch(const Operator& op, const ArrayOperands& operands, void* output = nullptr)
      : shape(operands.shape) {
    // A sum shows its identity as +0.
    const T identity = operands.op == Op::sum ? T{0} : ArrayLine<Operator>::element_of(op.identity());
    first_line = {
        static_cast<const T*>(operands.input),
        static_cast<T*>(output != nullptr ? output : const_cast<void*>(operands.input)),
        shape.inner,
        operands.position,
        operands.heads,
        operands.heads_shared ? 1 : shape.inner,
        operands.heads_shared,
        operands.exclusive,
        operands.has_initial ? bit_cast<T>(static_cast<BitsOf<T>>(operands.initial_bits)) : identity,
        identity};
  }

  /// What a scan applies on the left.
  typename Operator::Value initial(const Operator& op, const ArrayOperands& operands) const {
    if (!operands.has_initial) return op.identity();
    if constexpr (kIsSegmented<Operator>) {
      return {first_line.first_output, 0};
    } else {
      return first_line.first_output;
    }
  }

  ISOKERN_INLINE ArrayLine<Operator> line(int64_t index) const {
    return first_line.beside(shape.start(index));
  }
};

/// The few totals that are left above a SIMD kernel's levels; a scan overwrites them. It is declared
/// here because the engines cannot inline functions that are compiled for one SIMD target.
template <class Operator>
struct TotalsLine {
  using T = typename Operator::Element;
  using Value = typename Operator::Value;

  T* totals;
  int64_t heads;  ///< From a total to the mask of its head.

  Value load(int64_t i) const {
    if constexpr (kIsSegmented<Operator>) {
      return {totals[i], bit_cast<BitsOf<T>>(totals[heads + i]) != 0 ? 1U : 0U};
    } else {
      return totals[i];
    }
  }
  void store(int64_t i, const Value& /*before*/, const Value& after) const {
    totals[i] = ArrayLine<Operator>::element_of(after);
  }
};

/// Writes a line's total as the element or the index that the caller sees.
template <class Operator>
struct StoreReduced {
  void* output;

  ISOKERN_INLINE void operator()(int64_t line, const typename Operator::Value& total) const {
    if constexpr (kLocates<Operator>) {
      static_cast<int64_t*>(output)[line] = total.index;
    } else {
      static_cast<typename Operator::Element*>(output)[line] = total;
    }
  }
};

}  // namespace isokern::detail
