#pragma once

#include <bit>
#include <span>

#include "math/dialect.hpp"
#include "ops/dsp/fft/ptx/trace.hpp"

// The mathematics of every back end, on numbers that write PTX.
namespace isokern::detail::fft_ptx {

using dialect::min;
using dialect::u32;
using real = Real;

inline Real literal(double value) { return {.constant = value}; }
inline Complex make_complex(const Real& x, const Real& y) { return {x, y}; }

/// In the order of detail/tree.hpp.
inline Real total_of(std::span<const Real> terms) {
  if (terms.size() == 1) return terms[0];
  const size_t half = std::bit_floor(terms.size() - 1);
  const Real earlier = total_of(terms.first(half));
  return earlier + total_of(terms.subspan(half));
}

// This code runs once for a kernel, so inlining and unrolling it would only slow the build.
#pragma push_macro("PORTABLE")
#pragma push_macro("UNROLL")
#undef PORTABLE
#undef UNROLL
#define PORTABLE inline
#define UNROLL

#include "math/complex_arithmetic.cl"

struct Butterfly {
#include "math/butterflies.cl"

  /// Of the first points of `v`.
  void dft(u32 radix) {
    if (radix == 16) dft16();
    if (radix == 8) dft8(0, 1);
    if (radix == 4) dft4(0, 1);
    if (radix == 2) dft2(0, 1);
    if (radix % 2 == 1) dft_prime(radix);
  }
};

#pragma pop_macro("UNROLL")
#pragma pop_macro("PORTABLE")

}  // namespace isokern::detail::fft_ptx
