#pragma once

#include <type_traits>

#include "isokern/detail/cuda_scope.hpp"
#include "ops/arrays/operands.hpp"
#include "ops/arrays/operators.hpp"

namespace isokern::detail {

/// Whether an operator's Value has a *mark* beside its element: an index, or the flag of a segment's head.
template <class Operator>
inline constexpr bool kHasMarks = !std::is_same_v<typename Operator::Value, typename Operator::Element>;

template <class Operator>
ISOKERN_INLINE typename Operator::Value marked(typename Operator::Element element, int64_t mark) {
  if constexpr (kIsSegmented<Operator>) {
    return {element, static_cast<uint32_t>(mark)};
  } else if constexpr (kLocates<Operator>) {
    return {element, mark};
  } else {
    return element;
  }
}

template <class Value>
ISOKERN_INLINE auto unmarked(const Value& value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else {
    return value.value;
  }
}

template <class Value>
ISOKERN_INLINE int64_t mark_of(const Value& value) {
  if constexpr (requires { value.head; }) {
    return value.head;
  } else if constexpr (requires { value.index; }) {
    return value.index;
  } else {
    return 0;
  }
}

/// Stores what a reduction gives: the index of a total if it has one, and else the total.
template <class Operator>
ISOKERN_INLINE void store_result(void* output, int64_t offset, const typename Operator::Value& total) {
  if constexpr (kLocates<Operator>) {
    static_cast<int64_t*>(output)[offset] = total.index;
  } else {
    static_cast<typename Operator::Element*>(output)[offset] = total;
  }
}

/// Appends the one line of a scan or a reduction to its `state`.
void advance_state(const CudaScope& scope, const ArrayOperands& operands);

}  // namespace isokern::detail
