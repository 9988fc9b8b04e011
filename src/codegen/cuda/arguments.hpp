#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "codegen/cuda/tiling.hpp"
#include "codegen/executable.hpp"

// A kernel has one parameter: a Header, an Operand for each input and output, the tables' addresses, the
// code's parameters, and then the outer axes, from the fastest.
//
// An outer axis is a Divisor by the number of elements within it, and a step for each operand. The offset of
// element i is i * stride plus each axis's quotient times its step, modulo 2^32, which needs no remainders.
namespace isokern::detail::codegen::ptx {

/// Below 2^31, the quotient of n is (multiply_high(n, multiplier) + n) >> shift.
struct Divisor {
  uint32_t multiplier = 0;
  uint32_t shift = 0;

  static Divisor of(int64_t divisor);
};

/// Unless the code folds, all the elements are one line.
struct Header {
  Fault* fault = nullptr;
  uint32_t line_length = 0;
  uint32_t vector_end = 0;  ///< A warp uses vectors if its stretch of the line ends by here.
  uint32_t input_axes = 0;  ///< How many of the outer axes matter.
  uint32_t output_axes = 0;
  uint32_t are_inputs_flat = 0;  ///< Whether an element's index is its offset in every input.
  uint32_t interleaves = 0;      ///< Whether each element of the outputs is one vector.
  uint32_t warps = 0;
  uint32_t warps_per_line = 0;
  Divisor line_of_warp;
  // For code that folds rows.
  uint32_t lines = 0;
  uint32_t lane_bits = 0;  ///< The logarithm of the lanes of a warp that share one.
};

/// Whether one store could take an element of all the outputs, were they side by side.
bool may_interleave(const Code& code);

struct Operand {
  uint64_t base;   ///< An address, or the start of an input that counts.
  int64_t stride;  ///< Along the fastest axis.
};

/// Where things are in the parameter, in bytes. The operands are the inputs and then the outputs.
class ArgumentLayout {
 public:
  explicit ArgumentLayout(const Code& code)
      : operands_(code.inputs.size() + code.outputs.size()),
        tables_(code.tables.size()),
        parameters_(code.parameters) {}

  static size_t operand(size_t index) { return sizeof(Header) + index * sizeof(Operand); }
  size_t table(size_t index) const { return operand(operands_) + index * sizeof(uint64_t); }
  size_t parameter(size_t index) const { return table(tables_) + index * sizeof(uint64_t); }
  size_t axis(size_t index) const { return parameter(parameters_) + index * axis_bytes(); }
  /// Within an axis.
  static size_t step(size_t operand) { return sizeof(Divisor) + operand * sizeof(uint32_t); }
  size_t axis_bytes() const { return step(operands_); }
  size_t bytes() const { return axis(Launch::kMostAxes - 1); }

 private:
  size_t operands_;
  size_t tables_;
  size_t parameters_;
};

struct Arguments {
  static constexpr size_t kMostBytes = 4096;

  alignas(uint64_t) std::array<std::byte, kMostBytes> bytes;
  int64_t blocks;
  int threads;
};

/// Fills in the Arguments of one kernel's launches.
class ArgumentWriter {
 public:
  /// Throws Unsupported if they would not fit.
  ArgumentWriter(const Code& code, const Tiling& tiling);

  void write(const Launch& launch, Arguments& arguments) const;

 private:
  ArgumentLayout layout_;
  Tiling tiling_;
  bool folds_;
  bool folds_rows_;
  bool may_interleave_;
  std::vector<int64_t> item_bytes_;  ///< Of each operand; 0 for an input that counts.
};

}  // namespace isokern::detail::codegen::ptx
