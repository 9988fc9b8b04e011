// The passes of a transform on Highway vectors. Included once for each SIMD target.
#if defined(ISOKERN_FFT_PASSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_FFT_PASSES_INL
#undef ISOKERN_FFT_PASSES_INL
#else
#define ISOKERN_FFT_PASSES_INL
#endif

#include "isokern/detail/portability.hpp"
#include "ops/dsp/fft/cpu_tables.hpp"
#include "ops/dsp/fft/squares-inl.hpp"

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
#include "ops/dsp/tuning.hpp"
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

template <class T>
using Columns = typename Lanes<T>::Complex;

/// A line as two arrays.
template <class T>
struct Planes {
  T* x;
  T* y;

  HWY_INLINE Columns<T> load(int64_t i) const { return {Lanes<T>::load(x + i), Lanes<T>::load(y + i)}; }
  HWY_INLINE void store(int64_t i, Columns<T> z) const {
    Lanes<T>::store(z.x, x + i);
    Lanes<T>::store(z.y, y + i);
  }
};

/// Butterflies `first` to `end` of the first pass. It reads whole vectors, which may end past the line.
/// Planes that start side by side stand for a line of pairs.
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
    const auto gather = [&](const auto& load) HWY_ATTR {
      int64_t at = u;
      UNROLL
      for (int j = 0; j < kRadix; ++j, at += apart) {
        // The compiler would otherwise keep every address, and run out of registers.
        asm("" : "+r"(at));
        const Columns<T> z = load(at);
        b.v[j] = {z.x, z.y};
      }
    };
    if (line.y == line.x + 1) {
      gather([&](int64_t at) HWY_ATTR { return L::load_pairs(line.x + 2 * at); });
    } else if (line.x == line.y + 1) {
      gather([&](int64_t at) HWY_ATTR { return L().exchanged(L::load_pairs(line.y + 2 * at)); });
    } else {
      gather([&](int64_t at) HWY_ATTR { return line.load(at); });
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

/// Memory that is fetched in steps of two vectors.
struct Fetch {
  const char* next = nullptr;
  int64_t stride = 0;
  int64_t second = 0;  ///< From a step's first vector.
  int64_t steps = 0;

  template <class T>
  static Fetch of_row(const T* numbers, int64_t count) {
    constexpr int64_t kBytes = sizeof(Columns<T>);
    return {reinterpret_cast<const char*>(numbers), kBytes, kBytes / 2,
            ceil_div(count, 2 * Lanes<T>::kCount)};
  }

  template <class T>
  HWY_INLINE void advance() {
    __builtin_prefetch(next, 0, 2);
    if (sizeof(Columns<T>) > 64) __builtin_prefetch(next + second, 0, 2);
    next += stride;
  }
};

/// Each butterfly fetches a little of both, for as many steps as the source has.
struct Lookahead {
  Fetch source;
  Fetch destination;

  template <class T, int kSteps>
  HWY_INLINE void advance() {
    if (source.steps <= 0) return;
    Lookahead own = *this;
    UNROLL
    for (int step = 0; step < kSteps; ++step) {
      own.source.advance<T>();
      own.destination.advance<T>();
    }
    source.next = own.source.next;
    destination.next = own.destination.next;
    source.steps -= kSteps;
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
  constexpr int kFetched = (kRadix + 1) / 2;
  const typename Lanes<T>::Tag d;
  const uint32_t* places = tables.input_places.data();
  const auto* all_twiddles = static_cast<const T*>(pass.twiddles.raw_data());
  const int64_t stride = pass.stride;
  const int64_t left = pass.left;
  if (left == 1) {
    for (int64_t block = part.from; block < part.to; block += kRadix) {
      ahead.advance<T, kFetched>();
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
      ahead.advance<T, kFetched>();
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
  constexpr int64_t kCachedPoints = tuning::fft::kCachedPassBytes / sizeof(Columns<T>);
  for (; pass < tables.passes.size(); ++pass) {
    const int64_t left = tables.passes[pass].left;
    run_later_pass<T>(tables, pass, columns, {from, to, 0, left}, ahead);
    if (to - from <= kCachedPoints || left == 1) continue;
    int64_t together = left;
    while (together + left <= kCachedPoints) together += left;
    for (int64_t block = from; block < to; block += together)
      finish_block<T>(tables, pass + 1, columns, block, std::min(block + together, to), ahead);
    return;
  }
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
