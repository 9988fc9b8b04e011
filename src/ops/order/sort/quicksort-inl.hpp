// A quicksort of signed integers on vectors. It partitions from one array into another and back, and ends in
// sorting networks. Highway's own relies on a compressing store, which is very slow on AMD's Zen 4.
#if defined(ISOKERN_ORDER_QUICKSORT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_ORDER_QUICKSORT_INL
#undef ISOKERN_ORDER_QUICKSORT_INL
#else
#define ISOKERN_ORDER_QUICKSORT_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "ops/order/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::order::HWY_NAMESPACE {

template <class Item>
void sort_plainly(const Item* from, Item* to, int64_t count) {
  if (from != to) std::copy_n(from, count, to);
  std::sort(to, to + count);
}

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
template <class Item>
struct Quicksort {
  static void sort(Item* from, Item* to, int64_t count) { sort_plainly(from, to, count); }
};
#else
template <class Item>
class Quicksort {
 public:
  /// It spoils `from`.
  static void sort(Item* from, Item* to, int64_t count) {
    if (count <= kLeaf) return sort_leaf(from, to, count);
    if (std::is_sorted(from, from + count)) return void(std::copy_n(from, count, to));
    sort_range(from, to, to, count, 2 * std::bit_width<uint64_t>(count));
  }

 private:
  using Tag = hn::ScalableTag<Item>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag kTag{};
  static constexpr int64_t kLanes = hn::MaxLanes(kTag);
  static constexpr int kMostRows = 16;
  static constexpr int64_t kLeaf = kMostRows * kLanes;

  static HWY_INLINE void order(Vector& low, Vector& high) {
    const Vector least = hn::Min(low, high);
    high = hn::Max(low, high);
    low = least;
  }

  /// Lanes whose numbers differ in the bits of `pattern` are partners, and `top` is the highest of those.
  struct Partners {
    HWY_INLINE Partners(int pattern, int top)
        : lanes(hn::IndicesFromVec(kTag, hn::Xor(hn::Iota(kTag, 0), hn::Set(kTag, pattern)))),
          is_later(hn::TestBit(hn::Iota(kTag, 0), hn::Set(kTag, top))) {}

    /// Orders each lane of `own` with its partner in `other`, which may be the same vector.
    HWY_INLINE void order(Vector& own, Vector& other) const {
      const Vector partner = hn::TableLookupLanes(other, lanes);
      const Vector least = hn::Min(own, partner);
      const Vector most = hn::Max(own, partner);
      other = hn::TableLookupLanes(hn::IfThenElse(is_later, least, most), lanes);
      own = hn::IfThenElse(is_later, most, least);
    }

    decltype(hn::IndicesFromVec(kTag, Vector())) lanes;
    hn::Mask<Tag> is_later;
  };

  template <int kRows, int kDistance>
  static HWY_INLINE void merge_rows(Vector (&rows)[kRows]) {
    if constexpr (kDistance > 0) {
#pragma GCC unroll 16
      for (int row = 0; row < kRows; ++row) {
        if ((row & kDistance) == 0) order(rows[row], rows[row | kDistance]);
      }
      merge_rows<kRows, kDistance / 2>(rows);
    }
  }

  template <int kRows, int kRun>
  static HWY_INLINE void sort_columns(Vector (&rows)[kRows]) {
    if constexpr (kRun > 1) {
      sort_columns<kRows, kRun / 2>(rows);
#pragma GCC unroll 16
      for (int row = 0; row < kRows; ++row) {
        if ((row & kRun / 2) == 0) order(rows[row], rows[row ^ (kRun - 1)]);
      }
      merge_rows<kRows, kRun / 4>(rows);
    }
  }

  /// A bitonic network. It orders the items column by column, so that most of its steps cross no lanes.
  template <int kRows>
  static HWY_INLINE void sort_matrix(Vector (&rows)[kRows]) {
    sort_columns<kRows, kRows>(rows);
    for (int columns = 2; columns <= kLanes; columns *= 2) {
      const Partners mirrored(columns - 1, columns / 2);
#pragma GCC unroll 16
      for (int row = 0; row < (kRows + 1) / 2; ++row) mirrored.order(rows[row], rows[kRows - 1 - row]);
      for (int distance = columns / 4; distance > 0; distance /= 2) {
        const Partners apart(distance, distance);
#pragma GCC unroll 16
        for (Vector& row : rows) apart.order(row, row);
      }
      merge_rows<kRows, kRows / 2>(rows);
    }
  }

  /// Each round turns the bits of the items' places by one.
  template <int kRows>
  static HWY_INLINE void transpose(Vector (&rows)[kRows]) {
#pragma GCC unroll 4
    for (int turned = 1; turned < kLanes; turned *= 2) {
      Vector next[kRows];
#pragma GCC unroll 16
      for (int row = 0; row < kRows / 2; ++row) {
        next[row] = hn::ConcatEven(kTag, rows[2 * row + 1], rows[2 * row]);
        next[row + kRows / 2] = hn::ConcatOdd(kTag, rows[2 * row + 1], rows[2 * row]);
      }
#pragma GCC unroll 16
      for (int row = 0; row < kRows; ++row) rows[row] = next[row];
    }
  }

  /// The lanes past `count` get the greatest item.
  static HWY_INLINE Vector load_some(const Item* from, int64_t count) {
    const Vector greatest = hn::Set(kTag, std::numeric_limits<Item>::max());
    const auto is_item = hn::FirstN(kTag, std::clamp<int64_t>(count, 0, kLanes));
#if HWY_MEM_OPS_MIGHT_FAULT
    if (count >= kLanes) return hn::LoadU(kTag, from);
    Item items[kLanes] = {};
    for (int64_t i = 0; i < count; ++i) items[i] = from[i];
    return hn::IfThenElse(is_item, hn::LoadU(kTag, items), greatest);
#else
    return hn::IfThenElse(is_item, hn::MaskedLoad(is_item, kTag, from), greatest);
#endif
  }

  static HWY_INLINE void store_some(Vector items, Item* to, int64_t count) {
#if HWY_TARGET > HWY_AVX3
    if (count >= kLanes) return hn::StoreU(items, kTag, to);
    if (count <= 0) return;
#endif
    hn::BlendedStore(items, hn::FirstN(kTag, std::clamp<int64_t>(count, 0, kLanes)), kTag, to);
  }

  /// More than half of the rows are full.
  template <int kRows>
  static HWY_NOINLINE void sort_rows(const Item* from, Item* to, int64_t count) {
    Vector rows[kRows];
#pragma GCC unroll 16
    for (int row = 0; row < kRows; ++row) {
      const int64_t first = row * kLanes;
      rows[row] = row < kRows / 2 ? hn::LoadU(kTag, from + first) : load_some(from + first, count - first);
    }
    sort_matrix(rows);
    if constexpr (kRows > 1) transpose(rows);
#pragma GCC unroll 16
    for (int row = 0; row < kRows; ++row) {
      const int64_t first = row * kLanes;
      row < kRows / 2 ? hn::StoreU(rows[row], kTag, to + first)
                      : store_some(rows[row], to + first, count - first);
    }
  }

  template <int kRows = kMostRows>
  static HWY_INLINE void sort_leaf(const Item* from, Item* to, int64_t count) {
    if constexpr (kRows > 1) {
      if (count <= kRows / 2 * kLanes) return sort_leaf<kRows / 2>(from, to, count);
    }
    sort_rows<kRows>(from, to, count);
  }

  /// The median of the lanes' medians of three.
  static HWY_INLINE Item pivot_of(const Item* items, int64_t count) {
    Vector early = hn::LoadU(kTag, items + count / 5);
    Vector middle[1] = {hn::LoadU(kTag, items + (count - kLanes) / 2)};
    Vector late = hn::LoadU(kTag, items + count - count / 5 - kLanes);
    order(early, late);
    middle[0] = hn::Max(early, hn::Min(middle[0], late));
    sort_matrix(middle);
    Item sorted[kLanes];
    hn::StoreU(middle[0], kTag, sorted);
    return sorted[kLanes / 2];
  }

  /// Moves the items below `bound` to the front of `to` and the others to its back. Returns how many are
  /// below.
  static HWY_NOINLINE int64_t partition(const Item* from, Item* to, int64_t count, Item bound) {
    const Vector bounds = hn::Set(kTag, bound);
    Item* front = to;
    Item* back = to + count;
    // Whole vectors are stored at both ends, and their other lanes fall in the gap between.
    const auto deal = [&](Vector items, uint32_t lows) HWY_ATTR {
      const Vector parted = chosen_first(kTag, items, lows);
      hn::StoreU(kKeepsOthers<Tag> ? parted : hn::Reverse(kTag, chosen_first(kTag, items, ~lows)), kTag,
                 back - kLanes);
      return parted;
    };
    // The lanes past the odd items count as low ones, and are then overwritten.
    const int64_t odd = count % kLanes;
    const uint32_t past_odd = (1U << kLanes) - (1U << odd);
    const Vector first = hn::LoadU(kTag, from);
    uint32_t lows = bits_of(kTag, hn::Lt(first, bounds));
    hn::StoreU(deal(first, lows | past_odd), kTag, front);
    front += std::popcount(lows & ~past_odd);
    back -= odd - (front - to);
    for (int64_t i = odd;; i += kLanes) {
      const Vector items = hn::LoadU(kTag, from + i);
      lows = bits_of(kTag, hn::Lt(items, bounds));
      const Vector parted = deal(items, lows);
      const int64_t size = std::popcount(lows);
      if (i + kLanes == count) {
        // No gap is left.
        if constexpr (!kKeepsOthers<Tag>) store_some(parted, front, size);
        return front - to + size;
      }
      hn::StoreU(parted, kTag, front);
      front += size;
      back -= kLanes - size;
    }
  }

  /// `to` is `from` or `spare`. After so many `levels` the pivots are taken to be bad.
  static void sort_range(Item* from, Item* spare, Item* to, int64_t count, int levels) {
    for (; count > kLeaf; --levels) {
      if (levels == 0) return sort_plainly(from, to, count);
      const Item pivot = pivot_of(from, count);
      int64_t lows = partition(from, spare, count, pivot);
      if (lows > 0) {
        sort_range(spare, from, to, lows, levels - 1);
      } else {
        // The pivot is the least item, so those that equal it are done.
        lows = pivot == std::numeric_limits<Item>::max() ? count : partition(from, spare, count, pivot + 1);
        std::fill_n(to, lows, pivot);
      }
      from = std::exchange(spare, from + lows) + lows;
      to += lows;
      count -= lows;
    }
    if (count > 0) sort_leaf(from, to, count);
  }
};
#endif

}  // namespace isokern::detail::order::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
