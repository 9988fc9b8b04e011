#pragma once

#include "ops/dsp/fft/stages.hpp"

namespace isokern::detail::fft_ptx {

/// Launches a kernel that was written for this variant of a stage, and compiles it first if the variant has
/// come often enough to be worth the wait. Returns false if the general kernel has to run.
bool launch_if_recurring(const Device& device, const StageTables& tables, StageLaunch launch);

}  // namespace isokern::detail::fft_ptx
