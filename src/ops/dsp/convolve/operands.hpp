#pragma once

#include <string_view>

#include "isokern/array.hpp"

namespace isokern::detail {

/// A signal and its taps as views of one rank, with the axis last.
struct Operands {
  /// A vector lies along `axis`; otherwise missing axes go in front, as in NumPy. Throws InvalidArgument
  /// unless the other axes broadcast.
  Operands(std::string_view operation, const Array& given_signal, const Array& given_taps, int given_axis);

  /// The result's, for `length` outputs.
  Shape shape_for(int64_t length) const;

  /// An operand as a row for each line of the result, in the result's precision.
  Array all_rows(const Array& operand) const;
  /// The same, or a single row if all are that one.
  Array distinct_rows(const Array& operand) const;

  Array signal;
  Array taps;
  int axis;
  Shape batch;  ///< The result's other axes.
  DType dtype;  ///< The result's.
};

}  // namespace isokern::detail
