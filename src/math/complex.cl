// Real and complex numbers of the precision that F64 chooses. complex.hpp is the same for C++ and CUDA.
#if F64
#define real f64
#define Complex c128
#define make_complex make_c128
#else
#define real f32
#define Complex c64
#define make_complex make_c64
#endif
#define literal real

// c - a b, rounded once.
real fnma(real a, real b, real c) { return fma(-a, b, c); }

// An index whose base may have wrapped below zero.
u32 displaced(u32 base, u32 distance) { return base + distance; }

#include "math/complex_arithmetic.cl"
