// Loops over narrow integers, which the compiler vectorises. Included once for each SIMD target.
#if defined(ISOKERN_WIDENING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_WIDENING_INL
#undef ISOKERN_WIDENING_INL
#else
#define ISOKERN_WIDENING_INL
#endif

#include <hwy/highway.h>

#include "isokern/detail/cpu_engine.hpp"
#include "ops/arrays/widening.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

template <class Word, int Step, bool Keeps>
uint64_t widen_words(const NarrowInteger integer, const char* input, int64_t size,
                     uint64_t* __restrict widened) {
  // A block of 16-bit integers cannot overflow 32 bits.
  static_assert(kCpuBlock <= 1 << 16);
  std::conditional_t<sizeof(Word) < 4, uint32_t, uint64_t> total = 0;
  const auto* __restrict words = reinterpret_cast<const Word*>(input);
  for (int64_t i = 0; i < size; ++i) {
    total += integer.biased(words[i * Step]);
    if constexpr (Keeps) widened[i] = integer.widened(words[i * Step]);
  }
  return total - static_cast<uint64_t>(size) * integer.sign_bit;
}

/// The sum of a contiguous block. If it `Keeps` them, the terms go to `widened`.
template <bool Keeps, class Line>
uint64_t widen_block(const Line& line, Block block, uint64_t* widened = nullptr) {
  const char* input = line.address(block.offset);
  switch (line.integer.spacing) {
    case 1: return widen_words<uint8_t, 1, Keeps>(line.integer, input, block.size, widened);
    case 2: return widen_words<uint16_t, 1, Keeps>(line.integer, input, block.size, widened);
    case 4: return widen_words<uint32_t, 1, Keeps>(line.integer, input, block.size, widened);
    default: return widen_words<uint32_t, 2, Keeps>(line.integer, input, block.size, widened);
  }
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
