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

/// Up to kFanIn rows of a tile.
template <class T>
struct RowGroup {
  const T* start;
  const int64_t* offsets;
  int64_t ahead;

  template <bool IsWhole>
  HWY_INLINE Vector<T> load(int64_t row, int64_t lane, int64_t count) const {
    const T* values = start + lane + offsets[row];
    if (!IsWhole) return load_first(values, count);
    return hn::LoadU(hn::ScalableTag<T>(), values);
  }

  HWY_INLINE void prefetch(int64_t rows, int64_t lane) const {
    if (ahead == 0 || lane % (64 / sizeof(T)) != 0) return;
    const char* first = reinterpret_cast<const char*>(start + lane) + ahead;
    for (int64_t row = 0; row < rows; ++row) __builtin_prefetch(first + offsets[row] * sizeof(T), 0, 2);
  }
};

/// Calls `body(group, first row, strip)`.
template <class T, class Body>
HWY_INLINE void for_each_row_group(const Tile& tile, int64_t ahead, const Body& body) {
  int64_t regular[kFanIn];
  for (int64_t row = 0; row < kFanIn; ++row) regular[row] = row * tile.step;
  for (int64_t strip = 0; strip < tile.strips; ++strip) {
    for (int64_t first = 0; first < tile.length; first += kFanIn) {
      const T* start = tile.line<T>(strip, 0);
      body(tile.row_offsets != nullptr ? RowGroup<T>{start, tile.row_offsets + first, ahead}
                                       : RowGroup<T>{start + first * tile.step, regular, ahead},
           first, strip);
    }
  }
}

template <class Operator>
class ColumnReduction {
 public:
  static void run(const Tile& given, uint64_t flip, int64_t ahead, void* output, int64_t pitch) {
    const Tile tile = given.flattened();
    const Op op(flip);
    const int64_t whole = tile.lanes & -kLanes<T>;
    for_each_row_group<T>(tile, ahead, [&](const RowGroup<T> group, int64_t first, int64_t strip) HWY_ATTR {
      T* totals = static_cast<T*>(output) + first / kFanIn * pitch + strip * tile.lanes;
      const int64_t rows = std::min(kFanIn, tile.length - first);
      for (int64_t lane = 0; lane < whole; lane += kLanes<T>) {
        group.prefetch(rows, lane);
        hn::StoreU(total<true>(op, group, rows, lane, 0), hn::ScalableTag<T>(), totals + lane);
      }
      if (const int64_t rest = tile.lanes - whole; rest > 0) {
        group.prefetch(rows, whole);
        store_first(total<false>(op, group, rows, whole, rest), totals + whole, rest);
      }
    });
  }

 private:
  using Op = VectorOperator<Operator>;
  using T = typename Op::T;
  using V = typename Op::V;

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
  template <bool IsWhole>
  static HWY_INLINE V total(const Op& op, const RowGroup<T>& group, int64_t rows, int64_t lane,
                            int64_t count) {
    const auto load = [&](int64_t row)
                          HWY_ATTR { return op.key(group.template load<IsWhole>(row, lane, count)); };
    static_assert(kFanIn == 16);
    const int64_t last = rows - 1;
    V keys = load(last);
    if ((last & 1) != 0) keys = Op::combine(block_total<1>(load, last & 14), keys);
    if ((last & 2) != 0) keys = Op::combine(block_total<2>(load, last & 12), keys);
    if ((last & 4) != 0) keys = Op::combine(block_total<4>(load, last & 8), keys);
    if ((last & 8) != 0) keys = Op::combine(block_total<8>(load, 0), keys);
    return op.key(keys);
  }
};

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
template <int Count, class T>
HWY_INLINE Vector<T> staggered_total(const Vector<T> (&rows)[Count], Vector<BitsOf<T>> phases, T* pending,
                                     int64_t pitch) {
  if constexpr (Count == 1) {
    return rows[0];
  } else {
    const hn::ScalableTag<T> d;
    const auto looks_back = hn::RebindMask(d, hn::TestBit(phases, broadcast_bits<BitsOf<T>>(kFanIn / Count)));
    Vector<T> before = hn::Load(d, pending);
    Vector<T> pairs[Count / 2];
#pragma GCC unroll 8
    for (int k = 0; k < Count / 2; ++k) {
      pairs[k] = hn::Add(rows[2 * k], hn::IfThenElse(looks_back, before, rows[2 * k + 1]));
      before = rows[2 * k + 1];
    }
    hn::Store(before, d, pending);
    return staggered_total(pairs, phases, pending + pitch, pitch);
  }
}

template <class T>
void sum_staggered_columns(const Tile& given, const void* phases, void* pending, int64_t ahead,
                           void* output) {
  const Tile tile = given;
  const int64_t pitch = padded_lanes(tile.lanes);
  for_each_row_group<T>(tile, ahead, [&](const RowGroup<T> group, int64_t first, int64_t) HWY_ATTR {
    T* totals = static_cast<T*>(output) + first / kFanIn * pitch;
    for (int64_t lane = 0; lane < tile.lanes; lane += kLanes<T>) {
      group.prefetch(kFanIn, lane);
      Vector<T> rows[kFanIn];
#pragma GCC unroll 16
      for (int row = 0; row < kFanIn; ++row)
        rows[row] = group.template load<false>(row, lane, std::min(tile.lanes - lane, kLanes<T>));
      const auto phase = hn::Load(hn::ScalableTag<BitsOf<T>>(), static_cast<const BitsOf<T>*>(phases) + lane);
      hn::Store(staggered_total(rows, phase, static_cast<T*>(pending) + lane, pitch), hn::ScalableTag<T>(),
                totals + lane);
    }
  });
}

}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
