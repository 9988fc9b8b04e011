#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>

#include "isokern/random.hpp"

// The rows' inputs, on the host.
namespace isokern::bench {

/// Floats of both signs, spread over the 8 powers of two below 1. The time of an exact sum depends on that
/// range, so it is fixed.
template <class Real, class Word>
Array random_words_of_floats(int64_t count, uint64_t seed) {
  constexpr Word kFractionAndOctave = (Word{8} << (std::numeric_limits<Real>::digits - 1)) - 1;
  constexpr auto kSign = std::bit_cast<Word>(Real{-0.0});
  Array words = random::bits({count}, {.seed = seed, .dtype = dtype_of<Word>(), .device = Device()});
  for (Word& word : std::span(words.data<Word>(), count))
    word = (word & (kSign | kFractionAndOctave)) + std::bit_cast<Word>(Real{0x1p-8});
  return words;
}

/// Such floats in float32, float64 or complex64, or integers of 32 or 64 bits over their whole range.
inline Array random_array(const Shape& shape, DType dtype, uint64_t seed) {
  int64_t count = dtype == DType::complex64 ? 2 : 1;
  for (const int64_t extent : shape) count *= extent;
  const auto words = std::make_shared<Array>();
  if (dtype == DType::float32 || dtype == DType::complex64) {
    *words = random_words_of_floats<float, uint32_t>(count, seed);
  } else if (dtype == DType::float64) {
    *words = random_words_of_floats<double, uint64_t>(count, seed);
  } else {
    const DType word = itemsize(dtype) == 4 ? DType::uint32 : DType::uint64;
    *words = random::bits({count}, {.seed = seed, .dtype = word, .device = Device()});
  }
  return Array::wrap(words->raw_data(), shape, dtype, {}, {}, words);
}

/// From 0 up to `bound`, which is excluded.
inline Array random_below(int64_t bound, int64_t count, DType dtype, uint64_t seed) {
  return random::integers({count}, 0, bound, {.seed = seed, .dtype = dtype, .device = Device()});
}

}  // namespace isokern::bench
