// The passes of a transform on Highway vectors. Included once for each SIMD target.
#if defined(ISOKERN_FFT_PASSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_FFT_PASSES_INL
#undef ISOKERN_FFT_PASSES_INL
#else
#define ISOKERN_FFT_PASSES_INL
#endif

#include "math/lanes-inl.hpp"
#include "ops/dsp/fft/cpu_tables.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

template <class T>
struct Butterflies {
  using L = Lanes<T>;
  using real = typename L::real;
  using Complex = typename L::Complex;
  static HWY_INLINE Complex make_complex(real x, real y) { return {x, y}; }
  static HWY_INLINE real literal(double value) { return L::literal(value); }
  static HWY_INLINE real fma(real a, real b, real c) { return L::fma(a, b, c); }
  static HWY_INLINE real fnma(real a, real b, real c) { return L::fnma(a, b, c); }

  // clang-format off
#include "math/complex_arithmetic.cl"
#include "math/butterflies.cl"
  // clang-format on

  template <int kRadix>
  HWY_INLINE void dft() {
    if constexpr (kRadix == 16) dft16();
    if constexpr (kRadix == 8) dft8(0, 1);
    if constexpr (kRadix == 4) dft4(0, 1);
    if constexpr (kRadix == 2) dft2(0, 1);
    if constexpr (kRadix % 2 == 1) dft_prime(kRadix);
  }
};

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

/// Transposes a square of vectors. Row i then stands at transposed_row(i).
template <class T, int kApart = 1, class V>
HWY_INLINE void transpose(V* rows) {
  constexpr int kCount = Lanes<T>::kCount;
  if constexpr (kApart < kCount) {
    UNROLL
    for (int i = 0; i < kCount; ++i) {
      if ((i & kApart) == 0) trade_blocks<kApart * sizeof(T)>(rows[i], rows[i + kApart]);
    }
    transpose<T, 2 * kApart>(rows);
  }
}

/// Interleaving floats is one instruction where trading them is two, and only leaves rows 1 and 2 of each
/// four exchanged.
template <class T>
constexpr int transposed_row(int row) {
  return sizeof(T) == 4 ? (row & ~3) | (row & 1) << 1 | (row & 2) >> 1 : row;
}

/// A line as two arrays.
template <class T>
struct Planes {
  T* x;
  T* y;
};

template <class T>
using Columns = typename Lanes<T>::Complex;

/// Butterflies `first` to `end` of the first pass. It reads whole vectors, which may end past the line.
template <class T, int kRadix>
HWY_NOINLINE void first_pass(const CpuTables& tables, Planes<T> line, Columns<T>* columns, int64_t first,
                             int64_t end) {
  using L = Lanes<T>;
  constexpr int64_t kWidest = CpuTables::kWidest;
  const int64_t apart = tables.column_length;
  const auto* all_twiddles = static_cast<const T*>(tables.first_twiddles.raw_data());
  const uint32_t* places = tables.input_places.data();
  const int64_t footprint = tables.footprint;
  for (int64_t u = first; u < end; u += L::kCount) {
    const T* twiddles = all_twiddles + (u & -kWidest) * 2 * (kRadix - 1) + (u & (kWidest - 1));
    Butterflies<T> b;
    int64_t at = u;
    UNROLL
    for (int j = 0; j < kRadix; ++j, at += apart) {
      // The compiler would otherwise keep every address, and run out of registers.
      asm("" : "+r"(at));
      b.v[j] = {L::load(line.x + at), L::load(line.y + at)};
    }
    b.template dft<kRadix>();
    UNROLL
    for (int group = 0; group * L::kCount < kRadix; ++group) {
      typename L::real x[L::kCount];
      typename L::real y[L::kCount];
      UNROLL
      for (int lane = 0; lane < L::kCount; ++lane) {
        const int k = group * L::kCount + lane;
        Columns<T> z = b.v[k < kRadix ? k : 0];
        if (k > 0 && k < kRadix) {
          const T* twiddle = twiddles + (k - 1) * 2 * kWidest;
          z = b.times(z, {L::load(twiddle), L::load(twiddle + kWidest)});
        }
        x[lane] = z.x;
        y[lane] = z.y;
      }
      transpose<T>(x);
      transpose<T>(y);
      UNROLL
      for (int i = 0; i < L::kCount; ++i)
        (columns + group * footprint)[places[u + i]] = {x[transposed_row<T>(i)], y[transposed_row<T>(i)]};
    }
  }
}

/// Two stretches of memory that are fetched a little with each butterfly.
struct Lookahead {
  const char* source = nullptr;
  const char* destination = nullptr;
  int64_t bytes = 0;

  template <int64_t kBytes>
  HWY_INLINE void advance() {
    if (bytes <= 0) return;
    for (int64_t line = 0; line < kBytes; line += 64) {
      __builtin_prefetch(source + line, 0, 2);
      __builtin_prefetch(destination + line, 0, 2);
    }
    source += kBytes;
    destination += kBytes;
    bytes -= kBytes;
  }
};

/// Of a later pass: butterflies `first` to `end` of each block among the points `from` to `to`.
struct PassPart {
  int64_t from;
  int64_t to;
  int64_t first;
  int64_t end;
};

template <class T, int kRadix>
HWY_NOINLINE void later_pass(const CpuTables& tables, const CpuTables::Pass& pass, Columns<T>* columns,
                             PassPart part, Lookahead& ahead) {
  constexpr int64_t kFetched = kRadix * sizeof(Columns<T>) / 2;
  const typename Lanes<T>::Tag d;
  const uint32_t* places = tables.input_places.data();
  const auto* all_twiddles = static_cast<const T*>(pass.twiddles.raw_data());
  const int64_t stride = pass.stride;
  const int64_t left = pass.left;
  if (left == 1) {
    for (int64_t block = part.from; block < part.to; block += kRadix) {
      ahead.advance<kFetched>();
      Columns<T>* points = columns + places[block];
      Butterflies<T> b;
      UNROLL
      for (int j = 0; j < kRadix; ++j) b.v[j] = {points[j].x, points[j].y};
      b.template dft<kRadix>();
      UNROLL
      for (int k = 0; k < kRadix; ++k) points[k] = {b.v[k].x, b.v[k].y};
    }
    return;
  }
  for (int64_t block = part.from; block < part.to; block += left * kRadix) {
    for (int64_t u = part.first; u < part.end; ++u) {
      ahead.advance<kFetched>();
      Columns<T>* points = columns + places[block + u];
      const T* twiddles = all_twiddles + 2 * (kRadix - 1) * u;
      Butterflies<T> b;
      UNROLL
      for (int j = 0; j < kRadix; ++j) b.v[j] = {points[j * stride].x, points[j * stride].y};
      b.template dft<kRadix>();
      points[0] = {b.v[0].x, b.v[0].y};
      UNROLL
      for (int k = 1; k < kRadix; ++k)
        points[k * stride] =
            b.times(b.v[k], {hn::Set(d, twiddles[2 * k - 2]), hn::Set(d, twiddles[2 * k - 1])});
    }
  }
}

#define ISOKERN_FOR_RADIX(radix, function, ...)   \
  switch (radix) {                                \
    case 16: return function<T, 16>(__VA_ARGS__); \
    case 11: return function<T, 11>(__VA_ARGS__); \
    case 8: return function<T, 8>(__VA_ARGS__);   \
    case 7: return function<T, 7>(__VA_ARGS__);   \
    case 5: return function<T, 5>(__VA_ARGS__);   \
    case 4: return function<T, 4>(__VA_ARGS__);   \
    case 3: return function<T, 3>(__VA_ARGS__);   \
    default: return function<T, 2>(__VA_ARGS__);  \
  }

template <class T>
void run_first_pass(const CpuTables& tables, Planes<T> line, Columns<T>* columns, int64_t first,
                    int64_t end) {
  ISOKERN_FOR_RADIX(tables.radix, first_pass, tables, line, columns, first, end)
}

template <class T>
void run_later_pass(const CpuTables& tables, size_t pass, Columns<T>* columns, PassPart part,
                    Lookahead& ahead) {
  ISOKERN_FOR_RADIX(tables.passes[pass].radix, later_pass, tables, tables.passes[pass], columns, part, ahead)
}

/// The passes from `pass` on, over one block. Long blocks go depth first, so that each fits a cache in the
/// end.
template <class T>
void finish_block(const CpuTables& tables, size_t pass, Columns<T>* columns, int64_t from, int64_t to,
                  Lookahead& ahead) {
  constexpr int64_t kCachedPoints = (16 << 10) / sizeof(Columns<T>);
  for (; pass < tables.passes.size(); ++pass) {
    const int64_t left = tables.passes[pass].left;
    run_later_pass<T>(tables, pass, columns, {from, to, 0, left}, ahead);
    if (to - from <= kCachedPoints) continue;
    for (int64_t block = from; block < to; block += left)
      finish_block<T>(tables, pass + 1, columns, block, block + left, ahead);
    return;
  }
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
