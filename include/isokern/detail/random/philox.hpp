#pragma once

#include "isokern/detail/math/floats.hpp"

// Random numbers are written as the mathematics is. U is a uint64 and W a uint32, plain or recorded.
namespace isokern::detail::math {

template <class V>
using Narrow = Like<V, uint32_t>;

template <class U>
ISOKERN_INLINE Narrow<U> low_word(U x) {
  return convert<uint32_t>(x);
}

template <class U>
ISOKERN_INLINE Narrow<U> high_word(U x) {
  return convert<uint32_t>(x >> 32);
}

template <class W>
ISOKERN_INLINE Like<W, uint64_t> joined(W low, W high) {
  return convert<uint64_t>(high) << 32 | convert<uint64_t>(low);
}

/// The number of bits up to the highest that is set.
template <class W>
ISOKERN_INLINE W bit_length(W x) {
  W length = 0U;
  for (uint32_t step = 16; step > 0; step /= 2) length = length + where(x >> length >> step != 0U, step, 0U);
  return length + (x >> length);
}

/// The last word of a counter, which keeps the numbers of one seed apart. The copulas and the simulator have
/// the values below 16.
enum class Purpose : uint8_t {
  vine = 0,
  bits = 16,
  uniform32,
  uniform64,
  normal32,
  normal64,
  integers,
  permutation,
  sobol,
};

template <class W>
struct PhiloxBlock {
  W a, b, c, d;
};

inline constexpr uint32_t kPhiloxFactorA = 0xD2511F53;
inline constexpr uint32_t kPhiloxFactorC = 0xCD9E8D57;
inline constexpr uint32_t kPhiloxLowStep = 0x9E3779B9;
inline constexpr uint32_t kPhiloxHighStep = 0xBB67AE85;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) of the counter (block, third, purpose).
template <class U>
ISOKERN_INLINE PhiloxBlock<Narrow<U>> philox(U seed, Purpose purpose, U block, Narrow<U> third = 0U) {
  using W = Narrow<U>;
  PhiloxBlock<W> x{low_word(block), high_word(block), third, static_cast<uint32_t>(purpose)};
  ISOKERN_UNROLL
  for (uint32_t turn = 0; turn < 10; ++turn) {
    const W low_key = low_word(seed) + turn * kPhiloxLowStep;
    const W high_key = high_word(seed) + turn * kPhiloxHighStep;
    x = {multiply_high(x.c, W(kPhiloxFactorC)) ^ x.b ^ low_key, x.c * kPhiloxFactorC,
         multiply_high(x.a, W(kPhiloxFactorA)) ^ x.d ^ high_key, x.a * kPhiloxFactorA};
  }
  return x;
}

}  // namespace isokern::detail::math
