#include "ops/arrays/access/jit.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <span>

#include "core/dtypes.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kWordBytes = 4;

using Side = int64_t Walk::Axis::*;

// A stride of 0 does not move through memory, and so is nearer than none.
bool is_nearer(int64_t stride, int64_t other) {
  return stride != 0 && (other == 0 || std::abs(stride) < std::abs(other));
}

/// Takes out of `lines` the axis that is nearer than `along` in the input, or else in the output, if any is.
Walk::Axis take_columns(Walk& lines, const Walk::Axis& along) {
  const std::span axes(lines.axes);
  for (const Side side : {&Walk::Axis::input, &Walk::Axis::output}) {
    // A reduction writes too little for its output to matter.
    if (side == &Walk::Axis::output && along.output == 0) break;
    const auto stride_of = [&](const Walk::Axis& axis) { return axis.extent > 1 ? axis.*side : 0; };
    const auto nearest = std::ranges::min_element(axes, is_nearer, stride_of);
    if (!is_nearer(stride_of(*nearest), along.*side)) continue;
    const Walk::Axis columns = *nearest;
    *std::shift_left(nearest, axes.end(), 1) = {};
    lines.rank = std::max(lines.rank - 1, 1);
    return columns;
  }
  return {};
}

KernelLayout::Jumps jumps_of(const Walk& walk, Side side) {
  KernelLayout::Jumps jumps;
  int64_t period = 1;
  for (int k = 1; k < walk.rank; ++k) {
    const Walk::Axis& faster = walk.axes[k - 1];
    period *= faster.extent;
    jumps[k - 1] = {static_cast<uint32_t>(period),
                    static_cast<uint32_t>(walk.axes[k].*side - faster.extent * (faster.*side))};
  }
  return jumps;
}

}  // namespace

bool KernelLayout::has_many_axes() const {
  return std::ranges::any_of(slab_jumps, &Jump::elements) ||
         std::ranges::any_of(along_jumps, &Jump::elements);
}

bool KernelLayout::runs_across() const {
  return is_nearer(static_cast<int32_t>(column_stride), static_cast<int32_t>(along_stride));
}

KernelLines::KernelLines(const ArrayOperands& operands) : length(operands.along.count()) {
  Walk rest = operands.lines;
  const Walk::Axis across = take_columns(rest, operands.along.axes[0]);
  slabs = rest.count();
  columns = across.extent;
  const auto array_at = [&](const void* origin, DType dtype, Side side) -> KernelArray {
    int64_t below = 0;
    for (const Walk* walk : {&operands.lines, &operands.along}) {
      for (const Walk::Axis& axis : walk->axes) below -= std::min<int64_t>(axis.*side, 0) * (axis.extent - 1);
    }
    const auto stride = [&](const Walk::Axis& axis) { return static_cast<uint32_t>(axis.*side); };
    return {
        static_cast<const char*>(origin) - below * itemsize(dtype),
        dtype,
        {static_cast<uint32_t>(below), slabs > 1 ? stride(rest.axes[0]) : 0, stride(operands.along.axes[0]),
         stride(across), jumps_of(rest, side), jumps_of(operands.along, side)}};
  };
  input = array_at(operands.input, operands.input_dtype, &Walk::Axis::input);
  // Fields are read as whole words.
  const auto past_word = static_cast<int64_t>(reinterpret_cast<uintptr_t>(input.lowest) % kWordBytes);
  input.lowest = static_cast<const char*>(input.lowest) - past_word;
  input.layout.first += past_word / itemsize(input.dtype);
  output = array_at(operands.output, operands.output_dtype, &Walk::Axis::output);
}

KernelArray KernelLines::packed(const void* elements, DType dtype, int64_t line_length) const {
  return {elements,
          dtype,
          {.slab_stride = static_cast<uint32_t>(slabs > 1 ? line_length * columns : 0),
           .along_stride = static_cast<uint32_t>(columns),
           .column_stride = 1}};
}

jit::Constants access_constants(DType working, DType source, DType destination, bool many_axes) {
  const bool is_converted_integer = !is_float(source) && (is_float(working) || itemsize(working) == 8);
  return {{"WIDE", itemsize(working) == 8},
          {"FLOATS", is_float(working)},
          {"FROM_WIDE", itemsize(source) == 8},
          {"FROM_FLOATS", is_float(source)},
          {"FROM_FIELDS",
           itemsize(source) < kWordBytes || (itemsize(source) == kWordBytes && is_converted_integer)},
          {"TO_FIELDS", itemsize(destination) < kWordBytes},
          {"MANY_AXES", many_axes}};
}

jit::Arguments access_arguments(const KernelArray& source, const KernelArray& destination) {
  const auto field_bytes = static_cast<uint32_t>(std::min(itemsize(source.dtype), kWordBytes));
  return {{"source", source.lowest},
          jit::Argument::record("source_layout", source.layout),
          {"source_packing", 2 - std::countr_zero(field_bytes)},
          {"sign_bit", is_signed(source.dtype) ? 1U << (8 * field_bytes - 1) : 0},
          {"greatest_field", source.dtype == DType::boolean ? 1 : UINT32_MAX},
          {"from_bfloat16", source.dtype == DType::bfloat16},
          {"destination", destination.lowest},
          {"destination_bytes", destination.lowest},
          jit::Argument::record("destination_layout", destination.layout),
          {"to_bytes", itemsize(destination.dtype) == 1},
          {"to_bfloat16", destination.dtype == DType::bfloat16}};
}

}  // namespace isokern::detail
