#pragma once

#include <cstdint>
#include <memory>

#include "isokern/dsp/resample.hpp"
#include "ops/dsp/pieces.hpp"

namespace isokern::detail {

/// The stencil of resample_poly(), for factors with no common divisor and a result of `dtype`.
/// The rows that it is given have `lead` samples before the signal's first.
std::unique_ptr<Stencil> resampling(const Device& device, int64_t up, int64_t down,
                                    const dsp::ResampleOptions& options, DType dtype, int64_t lead = 0);

}  // namespace isokern::detail
