// A table of marks (Marking in frames.hpp) has an entry for every GRANULE numbers, and wraps around.
#define GRANULE 256

PORTABLE u32 mark_entry(u32 number, u32 mask) { return 1 + ((number / GRANULE) & mask); }

#if JIT
#if F64
bool is_finite(real x) { return !is_nan(x - x); }
#else
// WGSL may assume that all numbers are finite, but it keeps bits.
bool is_finite(real x) { return (as_uint(x) & 0x7FFFFFFF) < 0x7F800000; }
#endif
#else
PORTABLE bool is_finite(float x) { return __builtin_fabsf(x) <= FLT_MAX; }
PORTABLE bool is_finite(double x) { return __builtin_fabs(x) <= DBL_MAX; }
PORTABLE bool is_nan(float x) { return x != x; }
PORTABLE bool is_nan(double x) { return x != x; }
#endif
