#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "math/dialect.hpp"

// What wide.cl and floats.cl build from pairs of words, in the integers and floats of C++ and CUDA. A kernel
// whose numbers fit 32 bits may take uint32_t for its u64.
namespace isokern::detail::dialect {

template <std::unsigned_integral Word>
PORTABLE auto as_signed(Word a) {
  return static_cast<std::make_signed_t<Word>>(a);
}

template <std::same_as<uint64_t> Word>
PORTABLE Word select(Word if_false, Word if_true, bool condition) {
  return condition ? if_true : if_false;
}

// clang-format off
template <class Word> PORTABLE u32 low_word(Word a) { return static_cast<u32>(a); }
template <class Word> PORTABLE bool is_zero64(Word a) { return a == 0; }
template <class Word> PORTABLE bool is_negative64(Word a) { return as_signed(a) < 0; }
template <class Word> PORTABLE bool less64(Word a, Word b) { return a < b; }
template <class Word> PORTABLE bool signed_less64(Word a, Word b) { return as_signed(a) < as_signed(b); }
template <class Word> PORTABLE Word add64(Word a, Word b) { return a + b; }
template <class Word> PORTABLE Word subtract64(Word a, Word b) { return a - b; }
template <class Word> PORTABLE Word negate64(Word a) { return 0 - a; }
template <class Word> PORTABLE Word multiply64(Word a, u32 factor) { return a * factor; }
template <class Word> PORTABLE Word shift_right64(Word a, u32 bits) { return a >> bits; }
// clang-format on

// The following take numbers whose top bit is clear. Signed conversions are the ones that vectorise.

template <class Word>
PORTABLE u32 rough_product(Word a, f32 factor) {
  return static_cast<int32_t>(static_cast<f32>(as_signed(a)) * factor);
}

template <class Word>
PORTABLE u32 scaled_quotient_in_f32(Word dividend, Word divisor, u32 factor) {
  const f32 quotient = static_cast<f32>(as_signed(dividend)) / static_cast<f32>(as_signed(divisor));
  return static_cast<int32_t>(quotient * static_cast<f32>(as_signed(factor)));
}

PORTABLE u32 to_f32(uint64_t a) { return as_uint(static_cast<f32>(as_signed(a))); }
PORTABLE uint64_t to_f64(uint64_t a) { return bit_cast<uint64_t>(static_cast<double>(as_signed(a))); }

/// The dividend has a sign.
PORTABLE u32 signed_quotient_by_way_of_f64(uint64_t dividend, uint64_t divisor) {
  return as_uint(
      static_cast<f32>(static_cast<double>(as_signed(dividend)) / static_cast<double>(as_signed(divisor))));
}

}  // namespace isokern::detail::dialect
