#pragma once

#include "math/dialect.hpp"

namespace isokern::detail::dialect {

template <class T>
struct alignas(2 * sizeof(T)) ComplexOf {
  T x, y;
};

/// What math/complex.cl gives a kernel, as members of the struct that includes the kernel.
#define ISOKERN_SCALAR_ARITHMETIC(T)                                                   \
  using real = T;                                                                      \
  using Complex = dialect::ComplexOf<T>;                                               \
  static PORTABLE Complex make_complex(real x, real y) { return {x, y}; }              \
  static PORTABLE real literal(double value) { return static_cast<real>(value); }      \
  static PORTABLE real fma(real a, real b, real c) { return dialect::fused(a, b, c); } \
  static PORTABLE real fnma(real a, real b, real c) { return dialect::fused(-a, b, c); }

PORTABLE float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
PORTABLE double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }

/// In 64 bits, so that a constant distance becomes part of the instruction.
PORTABLE int64_t displaced(u32 base, u32 distance) { return int64_t{static_cast<int32_t>(base)} + distance; }

#ifdef __CUDACC__
PORTABLE void sync_group() {
#ifdef __CUDA_ARCH__
  __syncthreads();
#endif
}
#endif

}  // namespace isokern::detail::dialect
