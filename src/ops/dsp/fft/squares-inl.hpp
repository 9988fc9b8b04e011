// Transposes squares of vectors. Included once for each SIMD target.
#if defined(ISOKERN_FFT_SQUARES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_FFT_SQUARES_INL
#undef ISOKERN_FFT_SQUARES_INL
#else
#define ISOKERN_FFT_SQUARES_INL
#endif

#include "math/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// Two vectors of a square trade the blocks of kBytes that lie off its diagonal.
template <int kBytes, class V>
HWY_INLINE void trade_blocks(V& upper, V& lower) {
#if HWY_TARGET != HWY_SCALAR
  const hn::DFromV<V> d;
  const V a = upper;
  const V b = lower;
  if constexpr (kBytes == 4) {
    upper = hn::InterleaveLower(d, a, b);
    lower = hn::InterleaveUpper(d, a, b);
  } else if constexpr (kBytes == 8) {
    const hn::Repartition<double, decltype(d)> wide;
    upper = hn::BitCast(d, hn::InterleaveLower(wide, hn::BitCast(wide, a), hn::BitCast(wide, b)));
    lower = hn::BitCast(d, hn::InterleaveUpper(wide, hn::BitCast(wide, a), hn::BitCast(wide, b)));
  } else if constexpr (2 * kBytes == sizeof(V)) {
    upper = hn::ConcatLowerLower(d, b, a);
    lower = hn::ConcatUpperUpper(d, b, a);
  } else {
    upper = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(b), a);
    lower = hn::OddEvenBlocks(b, hn::SwapAdjacentBlocks(a));
  }
#else
  std::swap(upper, lower);
#endif
}

/// Transposes a square of vectors. Row i then stands at transposed_row(i). With kSide half of a vector, the
/// two quarters off the diagonal are transposed but not traded, which loads can do for less.
template <class T, int kSide = Lanes<T>::kCount, int kApart = 1, class V>
HWY_INLINE void transpose(V* rows) {
  if constexpr (kApart < kSide) {
    UNROLL
    for (int i = 0; i < Lanes<T>::kCount; ++i) {
      if ((i & kApart) == 0) trade_blocks<kApart * sizeof(T)>(rows[i], rows[i + kApart]);
    }
    transpose<T, kSide, 2 * kApart>(rows);
  }
}

/// Interleaving floats is one instruction where trading them is two, and only leaves rows 1 and 2 of each
/// four exchanged.
template <class T>
constexpr int transposed_row(int row) {
  return sizeof(T) == 4 ? (row & ~3) | (row & 1) << 1 | (row & 2) >> 1 : row;
}

/// Transposes the square that starts at number `at` of the rows.
template <class T, class V>
HWY_INLINE void load_transposed(const T* const* rows, int64_t at, V* square) {
  constexpr int kCount = Lanes<T>::kCount;
#if HWY_TARGET <= HWY_AVX2
  constexpr int kHalf = kCount / 2;
  const hn::DFromV<V> d;
  const hn::Half<decltype(d)> half;
  UNROLL
  for (int i = 0; i < kCount; ++i) {
    const int64_t from = at + (i & kHalf);
    square[i] =
        hn::Combine(d, hn::LoadU(half, rows[i | kHalf] + from), hn::LoadU(half, rows[i & ~kHalf] + from));
  }
  transpose<T, kHalf>(square);
#else
  UNROLL
  for (int i = 0; i < kCount; ++i) square[i] = Lanes<T>::load(rows[i] + at);
  transpose<T>(square);
#endif
}

/// The way back, for the first `count` rows.
template <class T, class V>
HWY_INLINE void store_transposed(V* square, T* const* rows, int64_t at, int64_t count) {
  transpose<T>(square);
  UNROLL
  for (int i = 0; i < Lanes<T>::kCount; ++i) {
    if (i < count) Lanes<T>::store(square[transposed_row<T>(i)], rows[i] + at);
  }
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
