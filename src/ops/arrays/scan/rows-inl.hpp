// Scans tiles whose vectors lie along a line. Included once for each SIMD target.
#if defined(ISOKERN_SCAN_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_SCAN_ROWS_INL
#undef ISOKERN_SCAN_ROWS_INL
#else
#define ISOKERN_SCAN_ROWS_INL
#endif

#include <hwy/cache_control.h>

#include <algorithm>

#include "ops/arrays/scan/groups-inl.hpp"
#include "ops/arrays/tuning.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {

template <class Operator, bool Segmented>
class RowScan {
 public:
  static void run(const TileScan& scan) {
    HWY_ALIGN T carry[(PanelCarry::kTotals + 64) * kWidth];
    RowScan row(scan, carry);
    if (scan.carry.count == 0 && !scan.continues && row.scan_short_lines(scan)) return;
    for (int64_t strip = 0; strip < scan.input.strips; ++strip) {
      for (int64_t lane = 0; lane < scan.input.lanes; ++lane) row.scan_line(scan, strip, lane);
    }
    if (scan.streams) hwy::FlushStream();
  }

  /// In bytes. Shorter lines go as columns.
  static constexpr int64_t shortest_line() {
    return kShortVectors > 0 ? tuning::scan::kShortestMaskedRowBytes
                             : tuning::scan::kShortestUnmaskedRowBytes;
  }

 private:
  using G = Groups<Operator, Segmented>;
  using T = typename G::T;
  using V = typename G::V;
  using D = typename G::D;
  using Pack = typename G::Pack;
  static constexpr int64_t kWidth = kLanes<T>;
  // A nested scan spreads its visit to each earlier block over as many vectors as the registers hold.
  static constexpr int kVectors = G::kNested ? 8 : (Segmented ? 1 : 2);
  static constexpr int kShortVectors = Segmented || !kHasMasks ? 0 : (G::kNested ? 4 : 1);

  HWY_INLINE RowScan(const TileScan& scan, T* carry)
      : groups_(scan), carry_(carry), exclusive_(scan.exclusive), prefetcher_(scan.prefetcher) {}

  /// Calls `body(row)` for the rows of a PanelCarry that hold something.
  template <class Body>
  HWY_INLINE void for_each_carried(const Body& body) const {
    if (count_ == 0) return;
    const uint64_t rows = static_cast<uint64_t>(G::held_levels(count_)) << PanelCarry::kTotals |
                          (Segmented ? 1 << PanelCarry::kRestarted : 0);
    for (uint64_t rest = rows; rest != 0; rest &= rest - 1) body(lowest_bit(rest));
  }

  HWY_INLINE void scan_line(const TileScan& scan, int64_t strip, int64_t lane) {
    input_ = scan.input.line<T>(strip, lane);
    heads_ = Segmented ? scan.heads.line<T>(strip, lane) : input_;
    output_ = scan.output.line<T>(strip, lane);
    streams_ = scan.streams && reinterpret_cast<uintptr_t>(output_) % 64 == 0;
    count_ = scan.carry.count;
    T* kept = scan.carry.of<T>(strip, lane);
    const int64_t pitch = scan.carry.pitch;
    for_each_carried(
        [&](int row) HWY_ATTR { hn::Store(hn::Set(D(), kept[row * pitch]), D(), carry_ + row * kWidth); });
    before_ = count_ != 0 && exclusive_ ? hn::Set(D(), kept[PanelCarry::kLastPrefix * pitch])
                                        : groups_.key(broadcast_bits<T>(scan.first_output));
    scan_groups<kVectors>(0, scan.input.length);
    if (!scan.continues) return;
    for_each_carried([&](int row) { kept[row * pitch] = carry_[row * kWidth]; });
    kept[PanelCarry::kLastPrefix * pitch] = hn::GetLane(before_);
  }

  /// Lines of a few vectors need no carry. Returns false if they are longer.
  template <int Count = 1>
  HWY_INLINE bool scan_short_lines(const TileScan& scan) {
    if constexpr (Count > kShortVectors) {
      return false;
    } else {
      if (scan.input.length > Count * kWidth) return scan_short_lines<Count + 1>(scan);
      const Tile input = scan.input;
      const Tile output = scan.output;
      const V first_output = groups_.key(broadcast_bits<T>(scan.first_output));
      for (int64_t strip = 0; strip < input.strips; ++strip) {
        for (int64_t lane = 0; lane < input.lanes; ++lane) {
          heads_ = input_ = input.line<T>(strip, lane);
          output_ = output.line<T>(strip, lane);
          before_ = first_output;
          scan_group<Count, true>(0, input.length - (Count - 1) * kWidth);
        }
      }
      return true;
    }
  }

  /// Takes groups of `Count` vectors while they fit, and then smaller ones.
  template <int Count>
  HWY_INLINE void scan_groups(int64_t i, int64_t length) {
    if constexpr (Count == 1) {
      for (; i < length; i += kWidth) scan_group<1>(i, std::min(length - i, kWidth));
    } else {
      for (; i + Count * kWidth <= length; i += Count * kWidth) scan_group<Count>(i, kWidth);
      scan_groups<Segmented ? 1 : std::max(Count / 4, 1)>(i, length);
    }
  }

  static HWY_INLINE V lanes_at(V values, hn::Vec<hn::RebindToSigned<D>> lanes) {
    return hn::TableLookupLanes(values, hn::IndicesFromVec(D(), lanes));
  }

  static HWY_INLINE Pack spread(const Pack& pack, int64_t lane) {
    const auto source = hn::Set(hn::RebindToSigned<D>(), lane);
    return {lanes_at(pack.key, source), lanes_at(pack.head, source)};
  }

  /// Within each 2 `Half` lanes, the last lane of the lower half.
  template <int64_t Half>
  static HWY_INLINE V last_of_lower(V values) {
    const hn::RebindToSigned<D> di;
    if constexpr (Half == 1) {
      return hn::DupEven(values);
    } else if constexpr (Half * sizeof(T) == 8) {
      return hn::Broadcast<1>(values);
    } else {
      return lanes_at(values, hn::Or(hn::AndNot(hn::Set(di, Half), hn::Iota(di, 0)), hn::Set(di, Half - 1)));
    }
  }

  /// nest_within, for the lanes of a vector.
  template <int64_t Half = 1>
  static HWY_INLINE Pack nest_lanes(const Pack& pack) {
    if constexpr (Half >= kWidth) {
      return pack;
    } else {
      const hn::RebindToSigned<D> di;
      const auto is_upper = hn::RebindMask(D(), hn::TestBit(hn::Iota(di, 0), hn::Set(di, Half)));
      const Pack both = G::join({last_of_lower<Half>(pack.key), last_of_lower<Half>(pack.head)}, pack);
      return nest_lanes<2 * Half>(
          {hn::IfThenElse(is_upper, both.key, pack.key), hn::IfThenElse(is_upper, both.head, pack.head)});
    }
  }

  /// The last vector has `lanes` elements. They fill it, unless it is the only one or the group is a whole
  /// line.
  template <int Count, bool IsLine = false>
  HWY_INLINE void scan_group(int64_t i, int64_t lanes) {
    constexpr int kRagged = IsLine || Count == 1 ? Count - 1 : Count;
    Pack packs[Count];
#pragma GCC unroll 8
    for (int k = 0; k < Count; ++k) {
      const int64_t at = i + k * kWidth;
      const V values = k < kRagged ? hn::LoadU(D(), input_ + at) : load_first(input_ + at, lanes);
      packs[k] = nest_lanes({groups_.key(values), G::load_heads(heads_ + at, lanes)});
    }
    G::template nest<Count>(packs, [](const Pack& pack) HWY_ATTR { return spread(pack, kWidth - 1); });
    const Pack total = spread(packs[Count - 1], lanes - 1);
    groups_.put_earlier_in_front(packs, carry_, kWidth, IsLine ? 0 : count_);
    if constexpr (!IsLine) {
      prefetcher_.advance<Count * kWidth * sizeof(T)>();
      G::push(total, Count * lanes, carry_, kWidth, count_);
      count_ += Count * lanes;
    }
    V results[Count];
#pragma GCC unroll 8
    for (int k = 0; k < Count; ++k) results[k] = groups_.key(packs[k].key);
    if (exclusive_) {
#pragma GCC unroll 8
      for (int k = 0; k < Count; ++k)
        results[k] = shifted(packs[k].key, i + k * kWidth, k < kRagged ? kWidth : lanes);
    }
    if (kRagged == Count && streams_) {
#pragma GCC unroll 8
      for (int k = 0; k < Count; ++k) hn::Stream(results[k], D(), output_ + i + k * kWidth);
    } else {
#pragma GCC unroll 8
      for (int k = 0; k < kRagged; ++k) hn::StoreU(results[k], D(), output_ + i + k * kWidth);
      if constexpr (kRagged < Count) store_first(results[kRagged], output_ + i + kRagged * kWidth, lanes);
    }
  }

  /// An exclusive scan's output. The last prefix goes round to the first lane, for the next vector.
  HWY_INLINE V shifted(V prefixes, int64_t i, int64_t lanes) {
    const hn::RebindToSigned<D> di;
    const V rotated =
        lanes_at(prefixes, hn::IfThenElse(hn::FirstN(di, 1), hn::Set(di, lanes - 1), hn::Iota(di, -1)));
    const V before = hn::IfThenElse(hn::FirstN(D(), 1), before_, rotated);
    before_ = rotated;
    return groups_.exclusive_output(before, heads_ + i, lanes);
  }

  G groups_;
  V before_ = hn::Zero(D());  // Its first lane has the last prefix.
  T* carry_;                  // The line's, with each word spread over a vector.
  bool exclusive_;
  Prefetcher prefetcher_;
  const T* input_ = nullptr;
  const T* heads_ = nullptr;
  T* output_ = nullptr;
  bool streams_ = false;
  int64_t count_ = 0;
};

}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
