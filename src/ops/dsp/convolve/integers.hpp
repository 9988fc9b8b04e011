#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "ops/dsp/pieces.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::detail {

/// The dtypes that the operands were given in.
struct OperandTypes {
  DType signal;
  DType taps;
  /// Floats that were read from files may stand for integers too.
  bool are_integers = is_integral(signal) && is_integral(taps);

  DType result() const { return common_dtype(signal, taps); }
};

using StencilMaker = std::function<std::unique_ptr<Stencil>(const Array& taps)>;

/// `make(taps)`, unless the operands are integers. The stencil then gives exact results, and throws
/// InvalidArgument for a number that float64 may not hold. `partitions` says how many spectra a method adds
/// one after another, which adds to its error.
std::unique_ptr<Stencil> exact_for_integers(const Device& device, const Array& taps,
                                            const OperandTypes& types, StencilMaker make,
                                            int64_t partitions = 1);

}  // namespace isokern::detail
