#pragma once

#include <cstdint>
#include <vector>

#include "ops/copula/kernels/kernels.hpp"
#include "ops/copula/vine/model.hpp"

namespace isokern::detail {

enum class VineTask : uint8_t { log_pdf, rosenblatt, inverse_rosenblatt };

/// What a kernel does for each row. Independent edges and unused h-functions take no step, and a slot is used
/// again once its number is no longer needed.
struct VineProgram {
  std::vector<VineStep> steps;
  std::vector<double> constants;
  std::vector<uint32_t> results;  ///< Empty for the log density.
  int64_t slots = 0;
};

/// In the inverse, the last `given` variables of the order come as their own values, and not as uniforms.
VineProgram compile(const VineModel& model, VineTask task, int given = 0);

}  // namespace isokern::detail
