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
  const jit::Limits& limits = context.limits();
  if (context.runtime().language() == jit::Language::opencl &&
      (!limits.keeps_subnormals || (divides == Divides::yes && !limits.divides_exactly))) {
    throw Unsupported(fmt::format("{} lacks {} in float32, which this needs; use another device",
                                  context.info().name,
                                  limits.keeps_subnormals ? "correctly rounded division" : "subnormals"));
  }
  return false;
}

}  // namespace isokern::detail
