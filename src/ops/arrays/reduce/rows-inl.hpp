// Reduces tiles whose vectors lie along a line. Included once for each SIMD target.
#if defined(ISOKERN_REDUCE_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_REDUCE_ROWS_INL
#undef ISOKERN_REDUCE_ROWS_INL
#else
#define ISOKERN_REDUCE_ROWS_INL
#endif

#include <algorithm>

#include "ops/arrays/reduce/tile_kernels.hpp"
#include "ops/arrays/vector_ops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {

/// Calls `body(step)` for each of `steps` pieces of a row. A core reads memory faster from several pages at
/// once, so a far row is taken in four parts together, and the next tile is fetched meanwhile.
template <int64_t Step, class T, class Body>
HWY_INLINE void for_each_step(const T* values, int64_t steps, bool is_far, const Body& body) {
  const int64_t quarter = is_far ? steps / 4 : 0;
  for (int64_t turn = 0; turn < steps; ++turn) {
    int64_t step = turn;
    if (turn < 4 * quarter) {
      step = (turn & 3) * quarter + (turn >> 2);
      for (int64_t i = 0; i < Step; i += 64 / sizeof(T))
        __builtin_prefetch(values + kLongestRow + step * Step + i, 0, 2);
    }
    body(step);
  }
}

/// The first index where `matches`; there is one.
template <class T, class Matches>
HWY_INLINE int64_t find_first(const T* values, int64_t length, const Matches& matches) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kStep = 4 * kLanes<T>;
  int64_t i = 0;
  const auto at = [&](int64_t k) HWY_ATTR { return matches(hn::LoadU(d, values + i + k * kLanes<T>)); };
  while (i + kStep <= length && hn::AllFalse(d, hn::Or(hn::Or(at(0), at(1)), hn::Or(at(2), at(3)))))
    i += kStep;
  for (; i < length; i += kLanes<T>) {
    const intptr_t lane =
        hn::FindFirstTrue(d, matches(load_first(values + i, std::min(length - i, kLanes<T>))));
    if (lane >= 0) return i + lane;
  }
  return 0;
}

template <class Word>
void find_in_rows(const Tile& tile, const void* totals, int64_t* indices) {
  const auto* wanted = static_cast<const Word*>(totals);
  for (int64_t strip = 0; strip < tile.strips; ++strip) {
    for (int64_t lane = 0; lane < tile.lanes; ++lane) {
      const auto bits = broadcast_bits<Word>(*wanted++);
      *indices++ = find_first(tile.line<Word>(strip, lane), tile.length,
                              [&](auto words) HWY_ATTR { return hn::Eq(words, bits); });
    }
  }
}

/// Each line becomes one vector, and then as many lines as a vector has lanes are finished together.
template <class Operator>
class RowReduction {
 public:
  static void run(const Tile& given, uint64_t flip, bool is_far, void* output) {
    const Tile tile = given.flattened();
    const Op op(flip);
    T* totals = static_cast<T*>(output);
    HWY_ALIGN T waiting[kWidth * kWidth];
    int64_t count = 0;
    for (int64_t strip = 0; strip < tile.strips; ++strip) {
      for (int64_t lane = 0; lane < tile.lanes;) {
        const int64_t lines = std::min(kWidth - count, tile.lanes - lane);
        condense_lines(op, tile, tile.line<T>(strip, lane), lines, is_far, waiting + count * kWidth);
        lane += lines;
        count += lines;
        if (count < kWidth) continue;
        hn::StoreU(op.key(block_totals<kWidth>(waiting)), D(), totals);
        totals += kWidth;
        count = 0;
      }
    }
    for (int64_t line = 0; line < count; ++line) {
      V keys = hn::Load(D(), waiting + line * kWidth);
      for (int64_t left = kWidth; left > 1; left /= 2) keys = pair_totals(keys, keys);
      totals[line] = hn::GetLane(op.key(keys));
    }
    if constexpr (kComparesFloats) settle_ties(tile, static_cast<T*>(output));
  }

 private:
  using Op = VectorOperator<Operator>;
  using T = typename Op::T;
  using V = typename Op::V;
  using D = hn::ScalableTag<T>;
  static constexpr int64_t kWidth = kLanes<T>;
  static constexpr int kShortVectors = kHasMasks && std::is_floating_point_v<T> ? 4 : 0;
  static constexpr bool kComparesFloats = std::is_floating_point_v<T> && !Op::kAdds;

  static HWY_INLINE V pair_totals(V low, V high) {
#if HWY_TARGET == HWY_SCALAR
    return Op::combine(low, high);
#else
    return Op::combine(hn::ConcatEven(D(), high, low), hn::ConcatOdd(D(), high, low));
#endif
  }

#if HWY_TARGET == HWY_AVX2
  /// As block_totals, in each half of the vectors apart. Shuffles across the halves are slow.
  template <int Vectors>
  static HWY_INLINE V totals_by_halves(const T* keys) {
    if constexpr (Vectors == 1) {
      return load_once(keys);
    } else {
      const hn::Repartition<float, D> floats;
      const auto low = hn::BitCast(floats, totals_by_halves<Vectors / 2>(keys));
      const auto high = hn::BitCast(floats, totals_by_halves<Vectors / 2>(keys + Vectors / 2 * kWidth));
      constexpr int kEven = sizeof(T) == 4 ? _MM_SHUFFLE(2, 0, 2, 0) : _MM_SHUFFLE(1, 0, 1, 0);
      constexpr int kOdd = sizeof(T) == 4 ? _MM_SHUFFLE(3, 1, 3, 1) : _MM_SHUFFLE(3, 2, 3, 2);
      return Op::combine(hn::BitCast(D(), hn::Vec256<float>{_mm256_shuffle_ps(low.raw, high.raw, kEven)}),
                         hn::BitCast(D(), hn::Vec256<float>{_mm256_shuffle_ps(low.raw, high.raw, kOdd)}));
    }
  }
#endif

  /// One vector that holds, in order, the totals of the blocks that make up `Vectors` vectors of keys.
  template <int Vectors>
  static HWY_INLINE V block_totals(const T* keys) {
    if constexpr (Vectors == 1) {
      return load_once(keys);
#if HWY_TARGET == HWY_AVX2
    } else if constexpr (Vectors == kWidth && sizeof(T) >= 4) {
      const V low = totals_by_halves<Vectors / 2>(keys);
      const V high = totals_by_halves<Vectors / 2>(keys + Vectors / 2 * kWidth);
      return Op::combine(hn::ConcatLowerLower(D(), high, low), hn::ConcatUpperUpper(D(), high, low));
#endif
    } else {
      const V low = block_totals<Vectors / 2>(keys);
      return pair_totals(low, block_totals<Vectors / 2>(keys + Vectors / 2 * kWidth));
    }
  }

  static HWY_INLINE V padded_keys(const Op& op, const T* values, int64_t count) {
    return hn::IfThenElse(first_lanes(D(), count), op.key(load_first(values, count)), Op::identity());
  }

  /// Climbs from the last vector of a ragged stretch, which has `before` others, to a block of `least` or
  /// more.
  template <int Vectors = 1>
  static HWY_INLINE V ragged_totals(const T* values, int64_t before, int64_t least, V last) {
    if constexpr (Vectors < kFanIn) {
      if ((before | (least - 1)) < Vectors) return last;
      last = (before & Vectors) != 0
                 ? pair_totals(block_totals<Vectors>(values + (before & -2 * Vectors) * kWidth), last)
                 : pair_totals(last, Op::identity());
      return ragged_totals<2 * Vectors>(values, before, least, last);
    }
    return last;
  }

  /// In the fixed order.
  static HWY_INLINE V condensed(const Op& op, const T* values, int64_t length, bool is_far)
    requires Nested<Operator>
  {
    constexpr int64_t kStep = kFanIn * kWidth;
    HWY_ALIGN T totals[kLongestRow / kFanIn];
    for (;; values = totals, is_far = false) {
      const int64_t steps = static_cast<uint64_t>(length - 1) / kStep;
      for_each_step<kStep>(values, steps, is_far, [&](int64_t step) HWY_ATTR {
        hn::Store(block_totals<kFanIn>(values + step * kStep), D(), totals + step * kWidth);
      });
      values += steps * kStep;
      const int64_t rest = length - steps * kStep;
      const int64_t before = static_cast<uint64_t>(rest - 1) / kWidth;
      const V last = ragged_totals(values, before, steps > 0 ? kFanIn : 1,
                                   padded_keys(op, values + before * kWidth, rest - before * kWidth));
      if (steps == 0) return last;
      hn::Store(last, D(), totals + steps * kWidth);
      length = (steps + 1) * kWidth;
    }
  }

  /// In any order. Among floats that leaves open which zero or NaN it is.
  static HWY_INLINE V condensed(const Op& op, const T* values, int64_t length, bool is_far) {
    constexpr int64_t kStep = 4 * kWidth;
    // The first vector is cut short, so that the loads of a long row are aligned.
    const int64_t ragged = length < 4 * kStep
                               ? ((length - 1) & (kWidth - 1)) + 1
                               : kWidth - reinterpret_cast<uintptr_t>(values) / sizeof(T) % kWidth;
    V total = padded_keys(op, values, ragged);
    values += ragged;
    length -= ragged;
    auto are_numbers = hn::Eq(total, total);
    const auto noted = [&](V keys) HWY_ATTR {
      if constexpr (kComparesFloats) are_numbers = hn::And(are_numbers, hn::Eq(keys, keys));
      return keys;
    };
    const auto load = [&](int64_t i) HWY_ATTR { return noted(op.key(hn::LoadU(D(), values + i))); };
    const auto merge = [](V a, V b) HWY_ATTR { return kComparesFloats ? hn::Min(a, b) : Op::combine(a, b); };
    for_each_step<kStep>(values, static_cast<uint64_t>(length) / kStep, is_far, [&](int64_t step) HWY_ATTR {
      const int64_t i = step * kStep;
      total = merge(
          total, merge(merge(load(i), load(i + kWidth)), merge(load(i + 2 * kWidth), load(i + 3 * kWidth))));
    });
    int64_t i = length & -kStep;
    for (; i + kWidth <= length; i += kWidth) total = merge(total, load(i));
    if (i < length) total = merge(total, noted(padded_keys(op, values + i, length - i)));
    return kComparesFloats ? hn::IfThenElse(are_numbers, total, broadcast_bits<T>(UINT64_MAX)) : total;
  }

  /// Lines of a few vectors have a loop for each count of them, which is free of branches.
  template <int Whole = 0>
  static HWY_INLINE void condense_lines(const Op& op, const Tile& tile, const T* values, int64_t lines,
                                        bool is_far, T* vectors) {
    if constexpr (Whole < kShortVectors) {
      if (tile.length > (Whole + 1) * kWidth)
        return condense_lines<Whole + 1>(op, tile, values, lines, is_far, vectors);
    }
    for (int64_t line = 0; line < lines; ++line, values += tile.lane_stride) {
      V keys;
      if constexpr (Whole == kShortVectors) {
        keys = condensed(op, values, tile.length, is_far);
      } else if constexpr (Nested<Operator>) {
        keys = ragged_totals(values, Whole, 1,
                             padded_keys(op, values + Whole * kWidth, tile.length - Whole * kWidth));
      } else {
        keys = padded_keys(op, values + Whole * kWidth, tile.length - Whole * kWidth);
        for (int k = 0; k < Whole; ++k) keys = Op::combine(keys, op.key(hn::LoadU(D(), values + k * kWidth)));
      }
      hn::Store(keys, D(), vectors + line * kWidth);
    }
  }

  static void settle_ties(const Tile& tile, T* totals) {
    for (int64_t strip = 0; strip < tile.strips; ++strip) {
      for (int64_t lane = 0; lane < tile.lanes; ++lane, ++totals) {
        if (std::abs(*totals) > 0) continue;
        const T* values = tile.line<T>(strip, lane);
        const V total = hn::Set(D(), *totals);
        *totals = values[find_first(values, tile.length, [&](V each) HWY_ATTR {
          return hn::Or(hn::Eq(each, total), hn::Not(hn::Eq(each, each)));
        })];
      }
    }
  }
};

/// The compiler vectorises these sums. Any byte of a bool but 0 is 1.
template <class From, bool IsBool = false>
void sum_narrow_rows(const Tile& tile, uint64_t /*flip*/, bool /*is_far*/, void* output) {
  static_assert(kLongestRow <= 1 << 15, "the sum of a row of 16-bit integers must fit 32 bits");
  auto* totals = static_cast<int64_t*>(output);
  for (int64_t strip = 0; strip < tile.strips; ++strip) {
    for (int64_t lane = 0; lane < tile.lanes; ++lane) {
      const From* terms = tile.line<From>(strip, lane);
      std::conditional_t<sizeof(From) < 4, int32_t, int64_t> total = 0;
      for (int64_t i = 0; i < tile.length; ++i) total += IsBool ? std::min<From>(terms[i], 1) : terms[i];
      *totals++ = total;
    }
  }
}

}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
