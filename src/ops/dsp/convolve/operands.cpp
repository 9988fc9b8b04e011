#include "ops/dsp/convolve/operands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::detail {
namespace {

Shape with_axis_last(Shape shape, int rank, int axis) {
  const bool is_vector = shape.size() == 1;
  shape.insert(shape.begin(), rank - shape.size(), 1);
  if (!is_vector) std::rotate(shape.begin() + axis, shape.begin() + axis + 1, shape.end());
  return shape;
}

/// The view of which with_axis_last() gave the shape.
Array seen_as(const Shape& shape, const Array& array, int axis) {
  if (array.size() == 0) return Array::empty(shape, array.dtype(), array.device());
  // A single line may have been given with any number of other axes.
  if (array.size() == shape.back()) {
    const auto longest = std::ranges::max_element(array.shape()) - array.shape().begin();
    return array.as_strided({array.size()}, {array.strides()[longest]}).broadcast_to(shape);
  }
  Shape raised = array.shape();
  raised.insert(raised.begin(), shape.size() - raised.size(), 1);
  return array.broadcast_to(raised).moveaxis(axis, -1);
}

/// Gives both operands one axis of time, and returns whether that is the first.
bool align_time(std::string_view operation, SignalSpec& signal, SignalSpec& taps) {
  if (!are_frames(signal)) taps = vector_if_mono(taps);
  if (!are_frames(taps) && taps.rank() > 1) signal = vector_if_mono(signal);
  if (!are_frames(signal) && !are_frames(taps)) return false;
  if (const SignalSpec& other = are_frames(signal) ? taps : signal; !are_frames(other) && other.rank() > 1) {
    throw InvalidArgument(fmt::format(
        "{}: one operand is (frames, channels); give the other, of shape {}, time first too, and pass axis=0",
        operation, format_shape(other.shape)));
  }
  return true;
}

}  // namespace

Pairing::Pairing(std::string_view operation, SignalSpec signal, SignalSpec taps,
                 std::optional<int> given_axis)
    : types{signal.dtype, taps.dtype}, dtype(types.result()) {
  if (signal.rank() == 0 || taps.rank() == 0)
    throw InvalidArgument(fmt::format("{}: an operand is a single number; give it an axis", operation));
  if (const auto ours = signal.rate, theirs = taps.rate; ours && theirs && ours != theirs) {
    throw InvalidArgument(fmt::format(
        "{}: the operands have the sample rates {} and {}; resample one, or pass its samples alone",
        operation, *ours, *theirs));
  }
  if (!given_axis) given_axis = align_time(operation, signal, taps) ? 0 : -1;
  const int rank = std::max(signal.rank(), taps.rank());
  axis = resolve_axis(operation, *given_axis, rank);
  gives_frames = rank == 2 && axis == 0 && (are_frames(signal) || are_frames(taps));
  signal_shape = with_axis_last(signal.shape, rank, axis);
  taps_shape = with_axis_last(taps.shape, rank, axis);
  for (int other = 0; other < rank - 1; ++other) {
    const int64_t ours = signal_shape[other];
    const int64_t theirs = taps_shape[other];
    if (ours != theirs && ours != 1 && theirs != 1) {
      throw InvalidArgument(fmt::format(
          "{}: the shapes {} and {} do not broadcast; only axis {} is convolved, and the others are a batch",
          operation, format_shape(signal.shape), format_shape(taps.shape), *given_axis));
    }
    batch.push_back(ours == 1 ? theirs : ours);
  }
}

SignalSpec Pairing::result_for(int64_t length) const {
  Shape shape = batch;
  shape.insert(shape.begin() + axis, length);
  return SignalSpec({shape, dtype}, gives_frames);
}

Operands::Operands(Pairing pairing, const Array& given_signal, const Array& given_taps)
    : Pairing(std::move(pairing)),
      signal(seen_as(signal_shape, given_signal, axis)),
      taps(seen_as(taps_shape, given_taps, axis)) {}

Array Operands::all_rows(const Array& operand) const {
  Shape shape = batch;
  shape.push_back(operand.shape().back());
  return rows_of(operand.broadcast_to(shape), dtype);
}

Array Operands::distinct_rows(const Array& operand) const {
  return operand.size() == operand.shape().back() ? rows_of(operand, dtype) : all_rows(operand);
}

}  // namespace isokern::detail
