#pragma once

#include "math/reals.hpp"

namespace isokern::detail {

/// The kernels' functions for the host's few numbers. A C library's would differ between machines in the last
/// bit.
struct HostMath : dialect::ScalarReals<double>{
// clang-format off
#define F64 1
#include "math/approximations.cl"
#include "math/elementary.cl"
#include "math/probability.cl"
#include "math/tails.cl"
#undef F64
                      // clang-format on
                  };

}  // namespace isokern::detail
