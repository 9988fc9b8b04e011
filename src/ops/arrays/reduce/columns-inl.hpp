// Reduces tiles whose vectors lie across lines. Included once for each SIMD target.
#if defined(ISOKERN_REDUCE_COLUMNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_REDUCE_COLUMNS_INL
#undef ISOKERN_REDUCE_COLUMNS_INL
#else
#define ISOKERN_REDUCE_COLUMNS_INL
#endif

#include <algorithm>

#include "ops/arrays/reduce/tile_kernels.hpp"
#include "ops/arrays/vector_ops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {

/// Calls `body(start, offsets, first row, strip)` for each kFanIn rows, which are at `start + offsets[row]`.
template <class T, class Body>
HWY_INLINE void for_each_row_group(const Tile& tile, const Body& body) {
  int64_t regular[kFanIn];
  for (int64_t row = 0; row < kFanIn; ++row) regular[row] = row * tile.step;
  const bool is_listed = tile.row_offsets != nullptr;
  for (int64_t strip = 0; strip < tile.strips; ++strip) {
    for (int64_t first = 0; first < tile.length; first += kFanIn) {
      body(tile.line<const T>(strip, 0) + (is_listed ? 0 : first * tile.step),
           is_listed ? tile.row_offsets + first : regular, first, strip);
    }
  }
}

/// Calls `body` with the narrowest tag that holds `lanes`. A load that is wider than it needs to be straddles
/// cache lines more often, even where it is masked.
template <class T, class D = hn::ScalableTag<T>, class Body>
HWY_INLINE void with_fitting_vectors(int64_t lanes, const Body& body) {
  constexpr int64_t kHalf = hn::MaxLanes(D()) / 2;
  if constexpr (kHalf * sizeof(T) >= 16) {
    if (lanes <= kHalf) return with_fitting_vectors<T, hn::Half<D>>(lanes, body);
  }
  body(D());
}

template <class Operator, class D>
class ColumnReduction {
 public:
  static void run(const Tile tile, uint64_t flip, void* output, int64_t pitch) {
    const Op op(flip);
    const int64_t whole = kIsWidest ? tile.lanes & -kLanes<T> : 0;
    for_each_row_group<T>(
        tile, [&](const T* start, const int64_t* offsets, int64_t first, int64_t strip) HWY_ATTR {
          T* totals = static_cast<T*>(output) + first / kFanIn * pitch + strip * tile.lanes;
          const int64_t rows = std::min(kFanIn, tile.length - first);
          for (int64_t lane = 0; lane < whole; lane += kLanes<T>) {
            const auto load = [&](int64_t row)
                                  HWY_ATTR { return op.key(hn::LoadU(D(), start + lane + offsets[row])); };
            hn::StoreU(op.key(total(load, rows)), D(), totals + lane);
          }
          if (const int64_t rest = tile.lanes - whole; rest > 0) {
            const auto load = [&](int64_t row) HWY_ATTR {
              return op.key(load_first(start + whole + offsets[row], rest, D()));
            };
            store_first(op.key(total(load, rows)), totals + whole, rest);
          }
        });
  }

 private:
  using Op = VectorOperator<Operator, D>;
  using T = typename Op::T;
  using V = typename Op::V;
  static constexpr bool kIsWidest = hn::MaxLanes(D()) == kLanes<T>;

  template <int Rows, class Load>
  static HWY_INLINE V block_total(const Load& load, int64_t first) {
    if constexpr (Rows == 1) {
      return load(first);
    } else {
      const V earlier = block_total<Rows / 2>(load, first);
      return Op::combine(earlier, block_total<Rows / 2>(load, first + Rows / 2));
    }
  }

  /// The last row, behind the blocks that the set bits of its number name.
  template <class Load>
  static HWY_INLINE V total(const Load& load, int64_t rows) {
    static_assert(kFanIn == 16);
    const int64_t last = rows - 1;
    V keys = load(last);
    if ((last & 1) != 0) keys = Op::combine(block_total<1>(load, last & 14), keys);
    if ((last & 2) != 0) keys = Op::combine(block_total<2>(load, last & 12), keys);
    if ((last & 4) != 0) keys = Op::combine(block_total<4>(load, last & 8), keys);
    if ((last & 8) != 0) keys = Op::combine(block_total<8>(load, 0), keys);
    return keys;
  }
};

template <class Operator>
void reduce_columns(const Tile& given, uint64_t flip, void* totals, int64_t pitch) {
  using T = typename Operator::Element;
  const Tile tile = given.flattened();
  const auto run = [&]<class D>(D) HWY_ATTR { ColumnReduction<Operator, D>::run(tile, flip, totals, pitch); };
  // Only sums of floats are worth the time that it takes to compile each width.
  if constexpr (Nested<Operator>) {
    with_fitting_vectors<T>(tile.lanes, run);
  } else {
    run(hn::ScalableTag<T>());
  }
}

template <class Word>
void find_in_columns(const Tile& given, const void* totals, int64_t* indices) {
  const hn::ScalableTag<Word> d;
  const Tile tile = given.flattened();
  for (int64_t strip = 0; strip < tile.strips; ++strip) {
    for (int64_t lane = 0; lane < tile.lanes; lane += kLanes<Word>) {
      const int64_t count = std::min(tile.lanes - lane, kLanes<Word>);
      const auto wanted = load_first(static_cast<const Word*>(totals) + strip * tile.lanes + lane, count);
      const Word* words = tile.line<Word>(strip, lane);
      auto rows = hn::Set(d, tile.length - 1);
      auto found = rows;
      for (int64_t row = tile.length - 2; row >= 0; --row) {
        const int64_t offset = tile.row_offsets != nullptr ? tile.row_offsets[row] : row * tile.step;
        rows = hn::Sub(rows, hn::Set(d, 1));
        found = hn::IfThenElse(hn::Eq(load_first(words + offset, count), wanted), rows, found);
      }
      HWY_ALIGN Word places[kLanes<Word>];
      hn::Store(found, d, places);
      indices = std::copy_n(places, count, indices);
    }
  }
}

/// At each level of the tree a lane pairs its even rows with the next ones, or, if its phase has that level's
/// bit, with those before. Addition commutes, so it need not know which of the two is the earlier.
template <class Operator, int Count, class V, class Words, class T>
HWY_INLINE V staggered_total(const V (&rows)[Count], Words phases, T* pending, int64_t pitch) {
  if constexpr (Count == 1) {
    return rows[0];
  } else {
    const hn::DFromV<V> d;
    const auto looks_back =
        hn::RebindMask(d, hn::TestBit(phases, hn::Set(hn::DFromV<Words>(), kFanIn / Count)));
    V before = hn::Load(d, pending);
    V pairs[Count / 2];
#pragma GCC unroll 8
    for (int k = 0; k < Count / 2; ++k) {
      pairs[k] = VectorOperator<Operator, hn::DFromV<V>>::combine(
          rows[2 * k], hn::IfThenElse(looks_back, before, rows[2 * k + 1]));
      before = rows[2 * k + 1];
    }
    hn::Store(before, d, pending);
    return staggered_total<Operator>(pairs, phases, pending + pitch, pitch);
  }
}

template <class Operator, class T, class D>
void sum_staggered_with(D d, const Tile tile, const BitsOf<T>* phases, T* pending, T* output) {
  constexpr int64_t kWidth = hn::MaxLanes(D());
  const int64_t pitch = padded_lanes(tile.lanes);
  for_each_row_group<T>(tile, [&](const T* start, const int64_t* offsets, int64_t first, int64_t) HWY_ATTR {
    for (int64_t lane = 0; lane < tile.lanes; lane += kWidth) {
      const int64_t count = std::min(tile.lanes - lane, kWidth);
      hn::Vec<D> rows[kFanIn];
#pragma GCC unroll 16
      for (int row = 0; row < kFanIn; ++row) rows[row] = load_first(start + lane + offsets[row], count, d);
      const auto phase = hn::Load(hn::RebindToUnsigned<D>(), phases + lane);
      hn::Store(staggered_total<Operator>(rows, phase, pending + lane, pitch), d,
                output + first / kFanIn * pitch + lane);
    }
  });
}

template <class Operator>
void sum_staggered_columns(const Tile& tile, const void* phases, void* pending, void* totals) {
  using T = typename Operator::Element;
  with_fitting_vectors<T>(tile.lanes, [&](auto d) HWY_ATTR {
    sum_staggered_with<Operator>(d, tile, static_cast<const BitsOf<T>*>(phases), static_cast<T*>(pending),
                                 static_cast<T*>(totals));
  });
}

}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
