#pragma once

// Element-wise functions with the same bits on the CPU, CUDA and OpenCL. Each takes arrays and FuseOptions,
// traced values, or plain numbers, also inside ISOKERN_LAMBDA. docs/mathematics.md lists them.
#include "isokern/detail/math/arithmetic.hpp"
#include "isokern/detail/math/exponential.hpp"
#include "isokern/detail/math/gamma.hpp"
#include "isokern/detail/math/gaussian.hpp"
#include "isokern/detail/math/hyperbolic.hpp"
#include "isokern/detail/math/logarithm.hpp"
#include "isokern/detail/math/powers.hpp"
#include "isokern/detail/math/quotients.hpp"
#include "isokern/detail/math/trigonometric.hpp"
