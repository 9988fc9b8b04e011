// Scans a block in the chained order, on vectors. Included once for each SIMD target.
#if defined(ISOKERN_CHAINED_BLOCK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_CHAINED_BLOCK_INL
#undef ISOKERN_CHAINED_BLOCK_INL
#else
#define ISOKERN_CHAINED_BLOCK_INL
#endif

#include "isokern/detail/cpu_engine.hpp"
#include "ops/arrays/scan/planes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// Scans one contiguous block as a tree with four children a node. Four vectors are loaded transposed,
/// so that a lane holds one node's children and the arithmetic is the same at every vector width.
///
/// On the way up, a group of four
/// vectors (a, b, c, d) is overwritten with (a, ab, c) and its totals go to the next level. On the way
/// down, each level is overwritten with its inclusive prefixes, and the place before it with `before`.
template <class Operator>
class ChainedBlock {
 public:
  using T = typename Operator::Element;
  using Value = typename Operator::Value;
  using Line = ArrayLine<Operator>;

  static constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  static constexpr int64_t kGroup = 4 * kLanes;

  ChainedBlock(const Operator& op, T* scratch, int64_t size)
      : op_(op), first_level_(scratch + kLanes), size_(size), heads_(plane_size(size)) {}

  static int64_t plane_size(int64_t size) { return size + size / 2 + 16 * kLanes; }

  Value start(const Line& line, int64_t offset, Prefetcher& prefetcher) const {
    if constexpr (kSegmented) Stored::widen_heads(line, offset, size_, first_level_ + heads_);
    const T* values = line.input + offset;
    T* level = first_level_;
    int64_t size = size_;
    for (; size >= kGroup; size /= 4) {
      level_up(values, level, size, prefetcher);
      values = level = next(level, size);
    }
    return reduce_serially(op_, TotalsLine<Operator>{level, heads_}, 0, size);
  }

  template <bool Streaming>
  void write(const Line& line, int64_t offset, const Setting<Operator>& setting,
             const Prefetcher& prefetcher) const {
    const Operator op = op_;
    const int64_t heads = heads_;
    T* level = first_level_;
    T* parents = next(level, size_);
    descend(parents, size_ / 4, setting);
    level[-1] = Line::element_of(setting.before);
    Stored::template write_behind<Streaming, kGroup>(
        line.exclusive ? level - 1 : level, line.output + offset, size_, prefetcher,
        [&](int64_t i) HWY_ATTR { group_down(op, level + i, parents + i / 4, heads); });
  }

 private:
  using Stored = Planes<Operator>;
  using D = typename Stored::D;
  using Pack = typename Stored::Pack;
  static constexpr bool kSegmented = kIsSegmented<Operator>;

  static T* next(T* level, int64_t size) { return level + size + kLanes; }

  void level_up(const T* values, T* level, int64_t size, Prefetcher& shared) const {
    Prefetcher prefetcher = shared;
    const D d;
    const Operator op = op_;
    const int64_t heads = heads_;
    T* totals = next(level, size);
    for (int64_t i = 0; i < size; i += kGroup) {
      prefetcher.advance<kGroup * sizeof(T) / 2>();
      Pack child[4] = {};
      hn::LoadInterleaved4(d, values + i, child[0].value, child[1].value, child[2].value, child[3].value);
      if constexpr (kSegmented) {
        hn::LoadInterleaved4(d, level + heads + i, child[0].head, child[1].head, child[2].head,
                             child[3].head);
      }
      const Pack left = Stored::join(op, child[0], child[1]);
      Stored::store(child[0], level + i, heads);
      Stored::store(left, level + i + kLanes, heads);
      Stored::store(child[2], level + i + 2 * kLanes, heads);
      Stored::store(Stored::join(op, left, Stored::join(op, child[2], child[3])), totals + i / 4, heads);
    }
    shared = prefetcher;
  }

  static HWY_INLINE void group_down(const Operator& op, T* group, const T* parents, int64_t heads) {
    const D d;
    const Pack before{hn::LoadU(d, parents - 1), hn::Zero(d)};
    const Pack first = Stored::join(op, before, Stored::load(group, heads));
    const Pack second = Stored::join(op, before, Stored::load(group + kLanes, heads));
    const Pack third = Stored::join(op, second, Stored::load(group + 2 * kLanes, heads));
    hn::StoreInterleaved4(first.value, second.value, third.value, hn::Load(d, parents), d, group);
  }

  /// Leaves the inclusive prefixes of this level and those above.
  void descend(T* level, int64_t size, Setting<Operator> setting) const {
    level[-1] = Line::element_of(setting.before);
    if (size < kGroup)
      return SerialWorker<Operator>{op_}.finish(TotalsLine<Operator>{level, heads_}, {0, size}, setting);
    descend(next(level, size), size / 4, setting);
    const Operator op = op_;
    for (int64_t i = 0; i < size; i += kGroup) group_down(op, level + i, next(level, size) + i / 4, heads_);
  }

  Operator op_;
  T* first_level_;
  int64_t size_;
  int64_t heads_;  // From a value to the mask of its head.
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
