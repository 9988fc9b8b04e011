// What the scans of rows and of columns share. Included once for each SIMD target.
#if defined(ISOKERN_SCAN_GROUPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_SCAN_GROUPS_INL
#undef ISOKERN_SCAN_GROUPS_INL
#else
#define ISOKERN_SCAN_GROUPS_INL
#endif

#include <bit>

#include "ops/arrays/scan/tile_kernels.hpp"
#include "ops/arrays/vector_ops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {

/// A scan works on *groups* of vectors in registers. It finds the prefixes within a group, and then puts the
/// blocks before the group in front of them. That is the nested order, which suits an exact operator too.
template <class Operator, bool Segmented>
class Groups {
 public:
  using Op = VectorOperator<Operator>;
  using T = typename Op::T;
  using V = typename Op::V;
  using D = hn::ScalableTag<T>;
  static constexpr bool kNested = Nested<Operator>;

  struct Pack {
    V key;
    V head;  ///< A mask.
  };

  explicit HWY_INLINE Groups(const TileScan& scan)
      : op_(scan.flip),
        initial_(op_.key(broadcast_bits<T>(scan.initial))),
        segment_output_(broadcast_bits<T>(scan.segment_output)) {}

  HWY_INLINE V key(V values) const { return op_.key(values); }

  static HWY_INLINE V load_heads(const T* heads, int64_t count) {
    if constexpr (!Segmented) return hn::Zero(D());
    const hn::RebindToUnsigned<D> words;
    return hn::BitCast(D(), hn::Sub(hn::Zero(words), hn::BitCast(words, load_first(heads, count))));
  }

  static HWY_INLINE Pack join(const Pack& earlier, const Pack& later) {
    const V both = Op::combine(earlier.key, later.key);
    if constexpr (!Segmented) return {both, later.head};
    return {hn::IfVecThenElse(later.head, later.key, both), hn::Or(earlier.head, later.head)};
  }

  /// nest_within, across vectors. `spread` gives what of the lower half's last vector goes to the upper half.
  template <int Count, class Spread>
  static HWY_INLINE void nest(Pack* packs, const Spread& spread) {
    if constexpr (Count > 1) {
      constexpr int kHalf = std::bit_floor(unsigned{Count - 1});
      nest<kHalf>(packs, spread);
      nest<Count - kHalf>(packs + kHalf, spread);
      const Pack total = spread(packs[kHalf - 1]);
#pragma GCC unroll 4
      for (int k = kHalf; k < Count; ++k) packs[k] = join(total, packs[k]);
    }
  }

  /// The levels of PanelCarry::kTotals that hold something after `count` elements.
  static HWY_INLINE int64_t held_levels(int64_t count) { return kNested ? count : (count != 0 ? 1 : 0); }

  /// Turns a group's own prefixes into the line's. `carry` is a vector of a PanelCarry after `count`
  /// elements.
  template <int Count>
  HWY_INLINE void put_earlier_in_front(Pack (&packs)[Count], const T* carry, int64_t pitch,
                                       int64_t count) const {
    V keys[Count];
#pragma GCC unroll 8
    for (int k = 0; k < Count; ++k) keys[k] = packs[k].key;
    const T* totals = carry + PanelCarry::kTotals * pitch;
    V first = initial_;
    if (Segmented && count != 0)
      first = hn::IfVecThenElse(hn::Load(D(), carry + PanelCarry::kRestarted * pitch), Op::identity(), first);
    if (!kNested && count != 0) first = Op::combine(first, hn::Load(D(), totals));
    for (int64_t rest = kNested ? count : 0; rest != 0; rest &= rest - 1) {
      const V block = hn::Load(D(), totals + lowest_bit(rest) * pitch);
#pragma GCC unroll 8
      for (int k = 0; k < Count; ++k) keys[k] = Op::combine(block, keys[k]);
    }
#pragma GCC unroll 8
    for (int k = 0; k < Count; ++k) {
      const V whole = Op::combine(first, keys[k]);
      packs[k].key = Segmented ? hn::IfVecThenElse(packs[k].head, packs[k].key, whole) : whole;
    }
  }

  /// Carry::push.
  static HWY_INLINE void push(const Pack& total, int64_t size, T* carry, int64_t pitch, int64_t count) {
    T* totals = carry + PanelCarry::kTotals * pitch;
    const int64_t held = held_levels(count);
    int level = kNested ? lowest_bit(size) : 0;
    V merged = total.key;
    for (; (held >> level & 1) != 0; ++level)
      merged = Op::combine(hn::Load(D(), totals + level * pitch), merged);
    if constexpr (Segmented) {
      merged = hn::IfVecThenElse(total.head, total.key, merged);
      T* restarted = carry + PanelCarry::kRestarted * pitch;
      hn::Store(count != 0 ? hn::Or(hn::Load(D(), restarted), total.head) : total.head, D(), restarted);
      for (int64_t rest = kNested ? held >> level << level : 0; rest != 0; rest &= rest - 1) {
        T* block = totals + lowest_bit(rest) * pitch;
        hn::Store(hn::IfVecThenElse(total.head, Op::identity(), hn::Load(D(), block)), D(), block);
      }
    }
    hn::Store(merged, D(), totals + (kNested ? level : 0) * pitch);
  }

  /// What an exclusive scan shows for the prefixes before some elements.
  HWY_INLINE V exclusive_output(V before, const T* heads, int64_t count) const {
    return Segmented ? hn::IfVecThenElse(load_heads(heads, count), segment_output_, key(before))
                     : key(before);
  }

 private:
  Op op_;
  V initial_;
  V segment_output_;
};

}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
