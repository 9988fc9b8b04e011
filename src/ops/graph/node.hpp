#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "isokern/detail/number.hpp"
#include "isokern/scan.hpp"
#include "ops/functions/table.hpp"

namespace isokern::detail {

/// A node's place in its graph. Operands come before their users.
using NodeId = int32_t;

/// Each with its operands.
enum class NodeKind : uint8_t {
  argument,  ///< The call's array or number at position `number`.
  constant,  ///< Its bits are `number`.

  apply,     ///< `function` of operands in its working dtype.
  cast,      ///< (value). To its own dtype, it is a copy.
  bit_cast,  ///< (value)
  checked,  ///< (value, condition, number to show), all on the host. It raises `complaint` unless that holds.
  extent,   ///< (array), along the axis `number`.
  arange,   ///< (count)

  // Views, along the axis `number`.
  expand_dims,  ///< (array)
  transpose,    ///< (array), by `axes`.
  slice,        ///< (array, begin, end, step), as in Python.
  pick,         ///< (array, index), which drops the axis.

  parts,       ///< (complex argument): its real and imaginary parts, along a new last axis.
  from_parts,  ///< (array): the way back. Only a result may be complex.
  reshape,     ///< (array, extents...), one of which may be -1.
  bounded,     ///< (index, extent), for the axis `number`: the index from the front. One out of range is a
               ///< fault.
  gather,      ///< (table, place in C order), which is in range unless the table is empty.
  reduce,      ///< (array), by `op` along `axes`.
  scan,        ///< (array) or (array, initial), by `op` along the axis `number`.

  carried,      ///< (initial): a loop's value at the start of a turn.
  loop,         ///< (test, the carried values..., their next values...), at the depth `number`.
  loop_result,  ///< (loop): what its carried value number `number` ends as.
};

struct Node {
  NodeKind kind = NodeKind::constant;
  ValueType type{};
  std::vector<NodeId> operands{};
  int64_t number = 0;
  Shape axes{};
  const Function* function = nullptr;
  Op op = Op::sum;
  bool keepdims = false;
  bool exact = false;
  bool is_zero_if_empty = false;  ///< For an extreme, which otherwise needs an element.
  bool exclusive = false;
  bool is_counted = false;  ///< For a loop that is sure to end.
  /// With {} for the number that is shown.
  std::string complaint{};

  int rank = 0;
  /// A number that follows from constants, sizes and the call's numbers, so that no kernel computes it.
  bool is_on_host = false;
  /// Bit d is set if it changes with the turns of the enclosing loop at depth d.
  uint8_t loops = 0;
  int place = 0;

  DType dtype() const { return type.dtype; }
  bool is_view() const { return kind >= NodeKind::expand_dims && kind <= NodeKind::pick; }
  /// Of a loop.
  std::span<const NodeId> carried() const { return std::span(operands).subspan(1, operands.size() / 2); }
  std::span<const NodeId> next() const { return std::span(operands).last(operands.size() / 2); }
};

}  // namespace isokern::detail
