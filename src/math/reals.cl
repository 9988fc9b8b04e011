// Real numbers of the precision that F64 chooses. reals.hpp and reals-inl.hpp are the same for C++, CUDA and
// SIMD vectors, and say what the functions do.
#if F64
#define real f64
#else
#define real f32
#endif
#define scalar real
#define literal real
#define Condition bool

real fnma(real a, real b, real c) { return fma(-a, b, c); }
real quotient(real a, real b) { return a / b; }
bool any_lane(bool condition) { return condition; }

#if F64
bool is_nan(real x) { return x != x; }
real magnitude(real x) { return fabs(x); }
real power_of_two(real biased) { return as_double(as_ulong(biased) << 52); }
real binary_exponent(real x) {
  return as_double(((as_ulong(x) + 0x00095F6200000000) >> 52) | 0x4330000000000000) - 4503599627371519.0;
}
real binary_significand(real x) {
  return as_double(((as_ulong(x) + 0x00095F6200000000) & 0x000FFFFFFFFFFFFF) + 0x3FE6A09E00000000);
}
#else
// WGSL may assume that there are no NaNs, but it keeps bits.
bool is_nan(real x) { return (as_uint(x) & 0x7FFFFFFF) > 0x7F800000; }
real magnitude(real x) { return as_float(as_uint(x) & 0x7FFFFFFF); }
real power_of_two(real biased) { return as_float(as_uint(biased) << 23); }
real binary_exponent(real x) { return f32((as_uint(x) + 0x004AFB0D) >> 23) - literal(127.0); }
real binary_significand(real x) { return as_float(((as_uint(x) + 0x004AFB0D) & 0x007FFFFF) + 0x3F3504F3); }
#endif
