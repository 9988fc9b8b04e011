#pragma once

#include <optional>
#include <string_view>

#include "core/ranking.hpp"
#include "isokern/array.hpp"
#include "ops/arrays/lines.hpp"

namespace isokern::detail {

/// The dtypes of a scan or reduction. Kernels work in 32 or 64 bits, and widen narrow integers for a plain
/// sum. Any other input or result is converted on its way.
struct Arithmetic {
  Op op;
  DType input;
  DType working;
  DType result;
  bool widens;  ///< As in ArrayOperands.

  /// Follows NumPy, where an `out` of the input's dtype asks for that dtype. Throws InvalidArgument.
  static Arithmetic of(std::string_view operation, Op op, DType input, std::optional<DType> asked,
                       const std::optional<Array>& out = {}, bool segmented = false);

  Demand demand() const { return {.fp64 = input == DType::float64 || working == DType::float64}; }

  /// What the kernels are given of an element, at most.
  int64_t widest_bytes() const;

  /// The most elements for one kernel call, which keeps converted copies small.
  int64_t most_elements(const Device& device, bool resident) const;

  /// `values` as the kernels read them.
  Array loadable(const Array& values) const;

  /// Calls `kernel`, where `operands` point at the input's and the result's dtype. It writes `outputs`
  /// elements.
  void run(const Device& device, ArrayOperands operands, int64_t outputs,
           void (*kernel)(const Device&, const ArrayOperands&)) const;

  /// What a kernel has written, in the result's dtype.
  Array finished(const Array& written) const;

  /// Of what a kernel writes.
  DType written() const { return locates(op) ? DType::int64 : working; }

 private:
  bool converts_input() const;
};

}  // namespace isokern::detail
