#include "ops/dsp/convolve/operands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/front.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/time_axis.hpp"

namespace isokern::detail {
namespace {

Array with_axis_last(const Array& array, int rank, int axis) {
  if (array.rank() == rank) return array.moveaxis(axis, rank - 1);
  Shape shape = array.shape();
  shape.insert(shape.begin(), rank - array.rank(), 1);
  const Array raised = array.broadcast_to(shape);
  return array.rank() == 1 ? raised : raised.moveaxis(axis, rank - 1);
}

/// Gives both operands one axis of time, and returns whether that is the first.
bool align_time(std::string_view operation, dsp::Samples& signal, dsp::Samples& taps) {
  if (!are_frames(signal)) taps = vector_if_mono(taps);
  if (!are_frames(taps) && taps.rank() > 1) signal = vector_if_mono(signal);
  if (!are_frames(signal) && !are_frames(taps)) return false;
  if (const dsp::Samples& other = are_frames(signal) ? taps : signal;
      !are_frames(other) && other.rank() > 1) {
    throw InvalidArgument(fmt::format(
        "{}: one operand is (frames, channels); give the other, of shape {}, time first too, and pass axis=0",
        operation, format_shape(other.shape())));
  }
  return true;
}

}  // namespace

Operands::Operands(std::string_view operation, dsp::Samples given_signal, dsp::Samples given_taps,
                   std::optional<int> given_axis)
    : types{given_signal.dtype(), given_taps.dtype()}, dtype(types.result()) {
  if (given_signal.rank() == 0 || given_taps.rank() == 0)
    throw InvalidArgument(fmt::format("{}: an operand is a single number; give it an axis", operation));
  if (const auto ours = given_signal.rate(), theirs = given_taps.rate(); ours && theirs && ours != theirs) {
    throw InvalidArgument(fmt::format(
        "{}: the operands have the sample rates {} and {}; resample one, or pass its samples alone",
        operation, *ours, *theirs));
  }
  if (!given_axis) given_axis = align_time(operation, given_signal, given_taps) ? 0 : -1;
  const int rank = std::max(given_signal.rank(), given_taps.rank());
  axis = resolve_axis(operation, *given_axis, rank);
  gives_frames = rank == 2 && axis == 0 && (are_frames(given_signal) || are_frames(given_taps));
  signal = with_axis_last(given_signal, rank, axis);
  taps = with_axis_last(given_taps, rank, axis);
  for (int other = 0; other < rank - 1; ++other) {
    const int64_t ours = signal.shape()[other];
    const int64_t theirs = taps.shape()[other];
    if (ours != theirs && ours != 1 && theirs != 1) {
      throw InvalidArgument(fmt::format(
          "{}: the shapes {} and {} do not broadcast; only axis {} is convolved, and the others are a batch",
          operation, format_shape(given_signal.shape()), format_shape(given_taps.shape()), *given_axis));
    }
    batch.push_back(ours == 1 ? theirs : ours);
  }
}

Shape Operands::shape_for(int64_t length) const {
  Shape shape = batch;
  shape.insert(shape.begin() + axis, length);
  return shape;
}

Array Operands::all_rows(const Array& operand) const {
  Shape shape = batch;
  shape.push_back(operand.shape().back());
  return rows_of(operand.broadcast_to(shape), dtype);
}

Array Operands::distinct_rows(const Array& operand) const {
  return operand.size() == operand.shape().back() ? rows_of(operand, dtype) : all_rows(operand);
}

}  // namespace isokern::detail
