#pragma once

#include <optional>
#include <string_view>

#include "isokern/dsp/samples.hpp"
#include "ops/dsp/convolve/integers.hpp"

namespace isokern::detail {

/// A signal and its taps as views of one rank, with the axis last.
struct Operands {
  /// A vector lies along the axis; otherwise missing axes go in front, as in NumPy. Throws InvalidArgument
  /// unless the other axes broadcast. Without an axis, bare operands are taken to have time last, so the
  /// caller must have checked that this is plain.
  Operands(std::string_view operation, dsp::Samples given_signal, dsp::Samples given_taps,
           std::optional<int> given_axis);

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
  OperandTypes types;
  DType dtype;  ///< The result's.
  bool gives_frames;
};

}  // namespace isokern::detail
