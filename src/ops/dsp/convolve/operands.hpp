#pragma once

#include <optional>
#include <string_view>

#include "ops/dsp/convolve/integers.hpp"
#include "ops/dsp/time_axis.hpp"

namespace isokern::detail {

/// How a signal and its taps meet.
struct Pairing {
  Pairing() = default;
  /// A vector lies along the axis; otherwise missing axes go in front, as in NumPy. Throws InvalidArgument
  /// unless the other axes broadcast. Without an axis, bare operands are taken to have time last, so the
  /// caller must have checked that this is plain.
  Pairing(std::string_view operation, SignalSpec signal, SignalSpec taps, std::optional<int> given_axis);

  /// For `length` outputs.
  SignalSpec result_for(int64_t length) const;

  /// The operands' shapes at one rank, with the axis last.
  Shape signal_shape;
  Shape taps_shape;
  int axis = 0;
  Shape batch;  ///< The result's other axes.
  OperandTypes types{};
  DType dtype{};  ///< The result's.
  bool gives_frames = false;
};

/// A signal and its taps as views of those shapes.
struct Operands : Pairing {
  Operands(Pairing pairing, const Array& given_signal, const Array& given_taps);
  Operands(std::string_view operation, const dsp::Samples& given_signal, const dsp::Samples& given_taps,
           std::optional<int> given_axis)
      : Operands({operation, given_signal, given_taps, given_axis}, given_signal, given_taps) {}

  /// An operand as a row for each line of the result, in the result's precision.
  Array all_rows(const Array& operand) const;
  /// The same, or a single row if all are that one.
  Array distinct_rows(const Array& operand) const;

  Array signal;
  Array taps;
};

}  // namespace isokern::detail
