#pragma once

#include <cstdint>
#include <string_view>

#include "isokern/dsp/convolve.hpp"
#include "ops/dsp/convolve/operands.hpp"

// The parts of convolve() and correlate() that streams of files need too.
namespace isokern::detail {

/// A part of the full convolution.
struct Outputs {
  int64_t first;
  int64_t count;
};

/// Throws InvalidArgument for lengths that the mode does not take.
Outputs outputs_of(std::string_view operation, dsp::Mode mode, int64_t samples, int64_t taps);

/// Of a contiguous matrix of floats or complex numbers, on `device`.
Array reversed_conjugate(const Device& device, const Array& rows);

/// A new result, for operands whose types were given apart from them. `operation` is "convolve" or
/// "correlate", and the axis is the last.
Array convolved(std::string_view operation, const Array& signal, const Array& taps, const OperandTypes& types,
                const dsp::ConvolveOptions& options);

}  // namespace isokern::detail
