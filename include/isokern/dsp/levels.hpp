#pragma once

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

// The level of samples on their way to or from a file. They must be a contiguous host array of float32,
// float64, complex64 or complex128; anything else throws InvalidArgument.
namespace isokern::dsp {

/// The greatest magnitude of a real or an imaginary part, which is what a file clips. NaNs are left out.
double peak(const Array& samples);

/// Multiplies in place. Each product is taken in float64, and then rounded to the samples' precision.
void amplify(const Array& samples, double gain);

}  // namespace isokern::dsp

#pragma GCC visibility pop
