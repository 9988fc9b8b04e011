// Complex numbers of the precision that F64 chooses. complex.hpp is the same for C++ and CUDA.
#include "math/reals.cl"

#if F64
#define Complex c128
#define make_complex make_c128
#else
#define Complex c64
#define make_complex make_c64
#endif

// An index whose base may have wrapped below zero.
u32 displaced(u32 base, u32 distance) { return base + distance; }

#include "math/complex_arithmetic.cl"
