// Scans a block of floats in the nested order, on vectors. Included once for each SIMD target.
#if defined(ISOKERN_NESTED_BLOCK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_NESTED_BLOCK_INL
#undef ISOKERN_NESTED_BLOCK_INL
#else
#define ISOKERN_NESTED_BLOCK_INL
#endif

#include "isokern/detail/cursor.hpp"
#include "ops/arrays/scan/planes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// Scans one contiguous block in groups of as many vectors as the registers hold. `start` finds the prefixes
/// within each group, and `write` adds the blocks before the group to them.
template <class Operator>
class NestedBlock {
 public:
  using T = typename Operator::Element;
  using Value = typename Operator::Value;
  using Line = ArrayLine<Operator>;

  static constexpr int kVectors = 8;
  static constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  static constexpr int64_t kGroup = kVectors * kLanes;

  NestedBlock(const Operator& op, T* scratch, int64_t size)
      : op_(op), sums_(scratch + kLanes), size_(size), heads_(plane_size(size)) {}

  static int64_t plane_size(int64_t size) { return size + kLanes; }

  Value start(const Line& line, int64_t offset, Prefetcher& shared) const {
    if constexpr (kSegmented) Stored::widen_heads(line, offset, size_, sums_ + heads_);
    Prefetcher prefetcher = shared;
    const D d;
    const Operator op = op_;
    const T* input = line.input + offset;
    const TotalsLine<Operator> sums{sums_, heads_};
    Carry<Value> groups;
    for (int64_t i = 0, size = size_; i < size; i += kGroup) {
      prefetcher.advance<kGroup * sizeof(T) / 2>();
      Pack packs[kVectors];
#pragma GCC unroll 8
      for (int k = 0; k < kVectors; ++k) {
        const int64_t at = i + k * kLanes;
        packs[k] = nest_lanes<1>(op, {hn::LoadU(d, input + at),
                                      kSegmented ? hn::Load(d, sums.totals + sums.heads + at) : hn::Zero(d)});
      }
      nest_vectors<kVectors>(op, packs);
#pragma GCC unroll 8
      for (int k = 0; k < kVectors; ++k) Stored::store(packs[k], sums.totals + i + k * kLanes, sums.heads);
      groups.push(op, sums.load(i + kGroup - 1), kGroup);
    }
    shared = prefetcher;
    return groups.total(op);
  }

  template <bool Streaming>
  void write(const Line& line, int64_t offset, Setting<Operator>& setting,
             const Prefetcher& prefetcher) const {
    const Operator op = op_;
    const TotalsLine<Operator> sums{sums_, heads_};
    const T initial = Line::element_of(setting.initial);
    sums_[-1] = Line::element_of(setting.before);
    Stored::template write_behind<Streaming, kGroup>(
        line.exclusive ? sums_ - 1 : sums_, line.output + offset, size_, prefetcher, [&](int64_t i) HWY_ATTR {
          const Value total = sums.load(i + kGroup - 1);
          add_earlier(sums.totals + i, sums.heads, setting.earlier, initial);
          setting.earlier.push(op, total, kGroup);
        });
  }

 private:
  using Stored = Planes<Operator>;
  using D = typename Stored::D;
  using V = typename Stored::V;
  using Pack = typename Stored::Pack;
  static constexpr bool kSegmented = kIsSegmented<Operator>;

  /// Within each 2 `Half` lanes, the last lane of the lower half.
  template <int64_t Half>
  static HWY_INLINE V last_of_lower(V values) {
    const D d;
    const hn::RebindToSigned<D> di;
    if constexpr (Half == 1) {
      return hn::DupEven(values);
    } else if constexpr (Half * sizeof(T) == 8) {
      return hn::Broadcast<1>(values);
    } else {
      const auto source = hn::Or(hn::AndNot(hn::Set(di, Half), hn::Iota(di, 0)), hn::Set(di, Half - 1));
      return hn::TableLookupLanes(values, hn::IndicesFromVec(d, source));
    }
  }

  /// nest_within, for the lanes of a vector.
  template <int64_t Half>
  static HWY_INLINE Pack nest_lanes(const Operator& op, const Pack& pack) {
    if constexpr (Half >= kLanes) {
      return pack;
    } else {
      const hn::RebindToSigned<D> di;
      const auto is_upper = hn::RebindMask(D(), hn::TestBit(hn::Iota(di, 0), hn::Set(di, Half)));
      const Pack both =
          Stored::join(op, {last_of_lower<Half>(pack.value), last_of_lower<Half>(pack.head)}, pack);
      return nest_lanes<2 * Half>(op, {hn::IfThenElse(is_upper, both.value, pack.value),
                                       hn::IfThenElse(is_upper, both.head, pack.head)});
    }
  }

  /// The rest of nest_within, for vectors whose lanes are done.
  template <int Count>
  static HWY_INLINE void nest_vectors(const Operator& op, Pack* packs) {
    if constexpr (Count > 1) {
      nest_vectors<Count / 2>(op, packs);
      nest_vectors<Count / 2>(op, packs + Count / 2);
      const auto last = hn::IndicesFromVec(D(), hn::Set(hn::RebindToSigned<D>(), kLanes - 1));
      const Pack& lower = packs[Count / 2 - 1];
      const Pack total{hn::TableLookupLanes(lower.value, last), hn::TableLookupLanes(lower.head, last)};
#pragma GCC unroll 4
      for (int k = Count / 2; k < Count; ++k) packs[k] = Stored::join(op, total, packs[k]);
    }
  }

  /// Carry::nest and the initial value, for one group.
  static HWY_INLINE void add_earlier(T* group, int64_t heads, const Carry<Value>& earlier, T initial) {
    const D d;
    V sums[kVectors];
#pragma GCC unroll 8
    for (int k = 0; k < kVectors; ++k) sums[k] = hn::Load(d, group + k * kLanes);
    const auto add = [&](T block) HWY_ATTR {
#pragma GCC unroll 8
      for (int k = 0; k < kVectors; ++k) sums[k] = hn::Add(hn::Set(d, block), sums[k]);
    };
    bool is_past_head = false;
    for (int64_t rest = earlier.count; rest != 0 && !is_past_head; rest &= rest - 1) {
      const Value& block = earlier.totals[lowest_bit(rest)];
      add(Line::element_of(block));
      if constexpr (kSegmented) is_past_head = block.head != 0;
    }
    if (!is_past_head) add(initial);
#pragma GCC unroll 8
    for (int k = 0; k < kVectors; ++k) {
      if constexpr (kSegmented) {
        const Pack own = Stored::load(group + k * kLanes, heads);
        sums[k] = hn::IfVecThenElse(own.head, own.value, sums[k]);
      }
      hn::Store(sums[k], d, group + k * kLanes);
    }
  }

  Operator op_;
  T* sums_;
  int64_t size_;
  int64_t heads_;  // From a value to the mask of its head.
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
