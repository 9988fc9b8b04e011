#pragma once

#include <optional>
#include <string_view>

#include "core/ranking.hpp"
#include "isokern/array.hpp"
#include "isokern/scan.hpp"

namespace isokern::detail {

/// Whether it works in a dtype that the caller may choose, and has a result for no elements.
inline bool accumulates(Op op) { return op == Op::sum || op == Op::prod; }

/// The dtypes of a scan or reduction of real numbers. Kernels work in 32 or 64 bits, and any other input or
/// result is converted on its way.
struct Arithmetic {
  Op op;
  DType input;
  DType working;
  DType result;

  /// Follows NumPy, where an `out` of the input's dtype asks for that dtype. Throws InvalidArgument.
  static Arithmetic of(std::string_view operation, Op op, DType input, std::optional<DType> asked,
                       const std::optional<Array>& out = {});

  /// The same, but a sum of complex numbers gets the arithmetic of their parts.
  static Arithmetic of_parts(std::string_view operation, Op op, DType input, std::optional<DType> asked,
                             const std::optional<Array>& out);

  Demand demand() const { return {.fp64 = input == DType::float64 || working == DType::float64}; }

  /// A scan's initial value in the working dtype. Throws InvalidArgument if the result's cannot hold it.
  uint64_t initial_bits(const Scalar& initial) const;

  /// Whether every order of the terms gives the same bits.
  bool commutes() const;

  /// What the kernels are given of an element, at most.
  int64_t widest_bytes() const;

  /// The most elements for one call of a kernel.
  int64_t most_elements(const Device& device, bool resident) const;

  /// What a kernel has worked out, in the result's dtype.
  Array finished(const Array& written) const;

  /// Of what a kernel works out.
  DType written() const;
};

}  // namespace isokern::detail
