#pragma once

#include "math/complex.hpp"

// In place of PORTABLE, for a long function with several callers. Copies of it would take a CPU compiler
// minutes.
#ifdef __CUDACC__
#define NOINLINE PORTABLE
#else
#define NOINLINE __attribute__((noinline))
#endif

namespace isokern::detail::dialect {

/// The bits of a float, as the exponential and the logarithm take them apart.
template <class T>
struct Encoding {
  using Bits = BitsOf<T>;
  static constexpr bool kWide = sizeof(T) == 8;
  static constexpr int kFraction = kWide ? 52 : 23;
  static constexpr Bits kBias = kWide ? 1023 : 127;
  static constexpr Bits kUnit = Bits{1} << kFraction;
  static constexpr Bits kRootHalf = static_cast<Bits>(kWide ? 0x3FE6A09E00000000 : 0x3F3504F3);
  /// Carries into the exponent from about sqrt(2) on.
  static constexpr Bits kCarry = kBias * kUnit - kRootHalf;
  /// The float whose last place is worth 1.
  static constexpr Bits kIntegers = (kBias + kFraction) * kUnit;
};

/// What math/reals.cl gives a kernel, as the base of the struct that includes the kernel.
template <class T>
struct ScalarReals {
  ISOKERN_SCALAR_ARITHMETIC(T)
  using scalar = T;
  using Condition = bool;
  using Code = Encoding<T>;
  using Bits = BitsOf<T>;

  static PORTABLE real select(real if_false, real if_true, bool condition) {
    return condition ? if_true : if_false;
  }
  static PORTABLE bool any_lane(bool condition) { return condition; }
  static PORTABLE bool is_nan(real x) { return x != x; }  // NOLINT(misc-redundant-expression)
  static PORTABLE float magnitude(float x) { return __builtin_fabsf(x); }
  static PORTABLE double magnitude(double x) { return __builtin_fabs(x); }
  static PORTABLE float sqrt(float x) { return __builtin_sqrtf(x); }
  static PORTABLE double sqrt(double x) { return __builtin_sqrt(x); }

  /// a / b, for a divisor and a quotient that are far from underflow and overflow, or a divisor of 2.
  static PORTABLE real quotient(real a, real b) {
#ifdef __CUDA_ARCH__
    // Markstein's correctly rounded division. The compiler's adds a branch for the other cases, across which
    // polynomials cannot share their constants.
    if constexpr (Code::kWide) {
      double r = 0;
      asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(b));
      r = __hiloint2double(__double2hiint(r), 1);
      const double error = fnma(b, r, 1);
      r = fma(r, fma(error, error, error), r);
      r = fma(r, fnma(b, r, 1), r);
      return fma(r, fnma(b, a * r, a), a * r);
    }
#endif
    return a / b;
  }

  /// 2^k, given a number whose last bits hold k plus the exponent's bias.
  static PORTABLE real power_of_two(real biased) {
    return bit_cast<T>(bit_cast<Bits>(biased) << Code::kFraction);
  }

  /// The k and m of a positive normal number 2^k m, with m from about sqrt(1/2) to sqrt(2).
  static PORTABLE real binary_exponent(real x) {
    return bit_cast<T>((bit_cast<Bits>(x) + Code::kCarry) >> Code::kFraction | Code::kIntegers) -
           static_cast<T>(Code::kUnit + Code::kBias);
  }
  static PORTABLE real binary_significand(real x) {
    return bit_cast<T>(((bit_cast<Bits>(x) + Code::kCarry) & (Code::kUnit - 1)) + Code::kRootHalf);
  }
};

}  // namespace isokern::detail::dialect
