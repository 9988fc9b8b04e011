#pragma once

#include "ops/dsp/fft/kernels.hpp"

namespace isokern::detail {

/// The CPU's kernels read every number as it is. After them, this finds the lines of a job with a Marking
/// that met a NaN or an infinity, and transforms those again as the Marking says.
void redo_nonfinite_lines(const Device& device, const FftJob& job);

}  // namespace isokern::detail
