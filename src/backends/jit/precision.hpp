#pragma once

#include <fmt/format.h>

#include "backends/jit/context.hpp"
#include "core/dtypes.hpp"
#include "core/ranking.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {

/// The macro F64 for a dtype. Throws Unsupported if an OpenCL device would give other bits than the CPU.
inline bool is_f64_on(jit::Context& context, DType dtype, Divides divides = Divides::yes) {
  if (part_dtype(dtype) == DType::float64) return true;
  context.require_float32(divides == Divides::yes);
  return false;
}

}  // namespace isokern::detail
