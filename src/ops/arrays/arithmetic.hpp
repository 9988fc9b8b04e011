#pragma once

#include <optional>
#include <string_view>

#include "core/ranking.hpp"
#include "isokern/array.hpp"
#include "ops/arrays/operands.hpp"

namespace isokern::detail {

/// The dtypes of a scan or reduction of real numbers. Kernels work in 32 or 64 bits, and any other input or
/// result is converted on its way.
struct Arithmetic {
  Op op;
  DType input;
  DType working;
  DType result;
  bool widens;  ///< As in ArrayOperands.

  /// Follows NumPy, where an `out` of the input's dtype asks for that dtype. Throws InvalidArgument.
  static Arithmetic of(std::string_view operation, Op op, DType input, std::optional<DType> asked,
                       const std::optional<Array>& out = {}, bool segmented = false);

  /// The same, but a sum of complex numbers gets the arithmetic of their parts.
  static Arithmetic of_parts(std::string_view operation, Op op, DType input, std::optional<DType> asked,
                             const std::optional<Array>& out, bool segmented = false);

  Demand demand() const { return {.fp64 = input == DType::float64 || working == DType::float64}; }

  /// A scan's initial value in the working dtype. Throws InvalidArgument if the result's cannot hold it.
  uint64_t initial_bits(const Scalar& initial) const;

  /// Whether every order of the terms gives the same bits.
  bool commutes() const;

  /// What the kernels are given of an element, at most.
  int64_t widest_bytes() const;

  /// The most elements for one call of `kernel`, which keeps converted copies small.
  int64_t most_elements(const LineKernel& kernel, const Device& device, bool resident) const;

  /// Calls `kernel` on arrays where they lie, if it can, and returns whether it did. The output broadcasts to
  /// the input's shape. The terms of a line follow `axes` in row-major order.
  bool run_in_place(const LineKernel& kernel, const Device& device, ArrayOperands operands,
                    const Array& terms, const Shape& axes, const Array& output) const;

  /// Calls `kernel` on the packed lines of `operands.shape`, in the input's and the result's dtype. It writes
  /// `outputs` elements.
  void run_packed(const LineKernel& kernel, const Device& device, ArrayOperands operands,
                  int64_t outputs) const;

  /// What a kernel has worked out, in the result's dtype.
  Array finished(const Array& written) const;

  /// Of what a kernel works out.
  DType written() const;

 private:
  bool converts_input() const;
  void describe(ArrayOperands& operands) const;
};

}  // namespace isokern::detail
