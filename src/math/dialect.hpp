#pragma once

#include <cstdint>

#include "isokern/detail/portability.hpp"

// The kernels' dialect of C as C++ and CUDA, so that mathematics in a .cl file serves every back end.
// Include such a file in this namespace, or within a struct if it has BUFFERs or PARAMETERs.
#define PORTABLE ISOKERN_INLINE
#ifdef __CUDACC__
#define UNROLL ISOKERN_UNROLL
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif
#define BUFFER(Type, name) Type* name  // NOLINT(bugprone-macro-parentheses)
#define PARAMETER(Type, name) Type name
#define SHARED(Type, name, count) Type* name  // NOLINT(bugprone-macro-parentheses)
#define PRIVATE(Type, name, count) Type name[count]

namespace isokern::detail::dialect {

using u32 = uint32_t;
using f32 = float;

struct alignas(16) Quad {
  u32 x, y, z, w;
};

PORTABLE Quad make_quad(u32 x, u32 y, u32 z, u32 w) { return {x, y, z, w}; }

PORTABLE u32 select(u32 if_false, u32 if_true, bool condition) { return condition ? if_true : if_false; }
PORTABLE u32 min(u32 a, u32 b) { return b < a ? b : a; }
PORTABLE u32 max(u32 a, u32 b) { return a < b ? b : a; }
PORTABLE u32 multiply_high(u32 a, u32 b) { return static_cast<u32>(uint64_t{a} * b >> 32); }
PORTABLE f32 as_float(u32 bits) { return bit_cast<f32>(bits); }
PORTABLE u32 as_uint(f32 value) { return bit_cast<u32>(value); }

#include "math/decay.cl"
#include "math/halves.cl"
#include "math/logarithm.cl"
#include "math/philox.cl"

}  // namespace isokern::detail::dialect
