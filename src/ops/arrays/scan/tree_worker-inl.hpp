// Scans a block in the fixed order, on vectors. Included once for each SIMD target.
#if defined(ISOKERN_TREE_WORKER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_TREE_WORKER_INL
#undef ISOKERN_TREE_WORKER_INL
#else
#define ISOKERN_TREE_WORKER_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "isokern/detail/cpu_engine.hpp"
#include "isokern/detail/memory.hpp"
#include "ops/arrays/lines.hpp"
#include "ops/arrays/scan/prefetcher.hpp"
#include "ops/arrays/vector_ops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// Scans one contiguous block as a tree with four children a node. Four vectors are loaded transposed,
/// so that a lane holds one node's children and the arithmetic is the same at every vector width.
///
/// A level is stored in planes (values, and for segments their heads). On the way up, a group of four
/// vectors (a, b, c, d) is overwritten with (a, ab, c) and its totals go to the next level. On the way
/// down, each level is overwritten with its inclusive prefixes, and the place before it with `before`.
template <class Operator>
class BlockScan {
 public:
  using T = typename Operator::Element;
  using Value = typename Operator::Value;
  using Line = ArrayLine<Operator>;

  static constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  static constexpr int64_t kGroup = 4 * kLanes;

  BlockScan(const Operator& op, T* scratch, int64_t size)
      : op_(op), first_level_(scratch + kLanes), size_(size), heads_(plane_size(size)) {}

  static int64_t plane_size(int64_t size) { return size + size / 2 + 16 * kLanes; }

  Value sweep_up(const Line& line, int64_t offset, Prefetcher& prefetcher) const {
    if constexpr (kSegmented) widen_heads(line, offset);
    const T* values = line.input + offset;
    T* level = first_level_;
    int64_t size = size_;
    for (; size >= kGroup; size /= 4) {
      level_up(values, level, size, prefetcher);
      values = level = next(level, size);
    }
    return reduce_serially(op_, TotalsLine<Operator>{level, heads_}, 0, size);
  }

  /// Leaves the inclusive prefixes of every level but the first.
  void sweep_down(const Value& before, const Value& after) const {
    descend(next(first_level_, size_), size_ / 4, before, after);
  }

  /// Computes the first level's prefixes and writes them out.
  template <bool Streaming>
  void write(const Line& line, int64_t offset, const Value& before, Prefetcher prefetcher) const {
    const D d;
    const Operator op = op_;
    const int64_t size = size_;
    const int64_t heads = heads_;
    T* level = first_level_;
    T* output = line.output + offset;
    level[-1] = Line::element_of(before);
    const T* results = line.exclusive ? level - 1 : level;

    // Stores are aligned, and trail the prefixes so that no load waits on a store that it straddles.
    constexpr int64_t kLag = 4 * kGroup;
    const auto ragged = std::min<int64_t>(size, -reinterpret_cast<uintptr_t>(output) % 64 / sizeof(T));
    int64_t written = ragged;
    for (int64_t i = 0; i < size; i += kGroup) {
      prefetcher.advance<kFetchedBytes>();
      group_down(op, level + i, next(level, size) + i / 4, heads);
      if (written + kLag > i) continue;
      for (int64_t j = 0; j < kGroup; j += kLanes) {
        if constexpr (Streaming) {
          hn::Stream(hn::LoadU(d, results + written + j), d, output + written + j);
        } else {
          hn::Store(hn::LoadU(d, results + written + j), d, output + written + j);
        }
      }
      written += kGroup;
    }
    std::memcpy(output, results, ragged * sizeof(T));
    std::memcpy(output + written, results + written, (size - written) * sizeof(T));
    if constexpr (Streaming) hwy::FlushStream();
  }

 private:
  static constexpr bool kSegmented = kIsSegmented<Operator>;
  static constexpr int64_t kFetchedBytes = kGroup * sizeof(T) / 2;
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;

  /// Values, and masks of their heads where there are segments.
  struct Pack {
    V value;
    V head;
  };

  static T* next(T* level, int64_t size) { return level + size + kLanes; }

  static HWY_INLINE Pack join(const Operator& op, const Pack& earlier, const Pack& later) {
    if constexpr (kSegmented) {
      return {hn::IfVecThenElse(later.head, later.value, combine(op.inner, earlier.value, later.value)),
              hn::Or(earlier.head, later.head)};
    } else {
      return {combine(op, earlier.value, later.value), earlier.head};
    }
  }

  static HWY_INLINE Pack load(const T* values, int64_t heads) {
    return {hn::Load(D(), values), kSegmented ? hn::Load(D(), values + heads) : hn::Zero(D())};
  }

  static HWY_INLINE void store(const Pack& pack, T* values, int64_t heads) {
    hn::Store(pack.value, D(), values);
    if constexpr (kSegmented) hn::Store(pack.head, D(), values + heads);
  }

  void widen_heads(const Line& line, int64_t offset) const {
    const uint8_t* __restrict flags = line.heads + offset;
    T* __restrict masks = first_level_ + heads_;
    for (int64_t i = 0; i < size_; ++i) masks[i] = bit_cast<T>(flags[i] != 0 ? ~BitsOf<T>{0} : 0);
    if (line.is_first(offset)) masks[0] = 0;
  }

  void level_up(const T* values, T* level, int64_t size, Prefetcher& shared) const {
    Prefetcher prefetcher = shared;
    const D d;
    const Operator op = op_;
    const int64_t heads = heads_;
    T* totals = next(level, size);
    for (int64_t i = 0; i < size; i += kGroup) {
      prefetcher.advance<kFetchedBytes>();
      Pack child[4] = {};
      hn::LoadInterleaved4(d, values + i, child[0].value, child[1].value, child[2].value, child[3].value);
      if constexpr (kSegmented) {
        hn::LoadInterleaved4(d, level + heads + i, child[0].head, child[1].head, child[2].head,
                             child[3].head);
      }
      const Pack left = join(op, child[0], child[1]);
      store(child[0], level + i, heads);
      store(left, level + i + kLanes, heads);
      store(child[2], level + i + 2 * kLanes, heads);
      store(join(op, left, join(op, child[2], child[3])), totals + i / 4, heads);
    }
    shared = prefetcher;
  }

  static HWY_INLINE void group_down(const Operator& op, T* group, const T* parents, int64_t heads) {
    const D d;
    const Pack before{hn::LoadU(d, parents - 1), hn::Zero(d)};
    const Pack first = join(op, before, load(group, heads));
    const Pack second = join(op, before, load(group + kLanes, heads));
    const Pack third = join(op, second, load(group + 2 * kLanes, heads));
    hn::StoreInterleaved4(first.value, second.value, third.value, hn::Load(d, parents), d, group);
  }

  void descend(T* level, int64_t size, const Value& before, const Value& after) const {
    level[-1] = Line::element_of(before);
    if (size < kGroup)
      return SerialWorker<Operator>{op_}.finish(TotalsLine<Operator>{level, heads_}, {0, size}, before,
                                                after);
    descend(next(level, size), size / 4, before, after);
    const Operator op = op_;
    for (int64_t i = 0; i < size; i += kGroup) group_down(op, level + i, next(level, size) + i / 4, heads_);
  }

  Operator op_;
  T* first_level_;
  int64_t size_;
  int64_t heads_;  // From a value to the mask of its head.
};

template <class Operator>
class TreeWorker {
 public:
  using Scan = BlockScan<Operator>;
  using T = typename Scan::T;
  using Value = typename Scan::Value;
  using Line = typename Scan::Line;

  TreeWorker(const Operator& op, int64_t length, bool streaming)
      : serial_{op}, largest_(std::min(length, kCpuBlock)), streaming_(streaming) {}

  Value start(const Line& line, Block block, Block upcoming) {
    if (!suits(line, block)) return serial_.total(line, block);
    if (!scratch_)
      scratch_ = scratch<T>(Device(), Scan::plane_size(largest_) * (kIsSegmented<Operator> ? 2 : 1));
    prefetcher_ = Prefetcher(line.input + upcoming.offset, upcoming.size * sizeof(T));
    return Scan(serial_.op, scratch_.get(), block.size).sweep_up(line, block.offset, prefetcher_);
  }

  void finish(const Line& line, Block block, const Value& before, const Value& after) const {
    if (!suits(line, block)) return serial_.finish(line, block, before, after);
    const Scan scan(serial_.op, scratch_.get(), block.size);
    scan.sweep_down(before, after);
    if (streaming_ && block.size == kCpuBlock) {
      scan.template write<true>(line, block.offset, before, prefetcher_);
    } else {
      scan.template write<false>(line, block.offset, before, prefetcher_);
    }
    if (line.exclusive) restart_outputs(line, block);
  }

 private:
  static bool suits(const Line& line, Block block) { return line.stride == 1 && block.size >= Scan::kGroup; }

  static void restart_outputs(const Line& line, Block block) {
    T* __restrict output = line.output + block.offset;
    if constexpr (kIsSegmented<Operator>) {
      const uint8_t* __restrict heads = line.heads + block.offset;
      const T identity = line.segment_output;
      for (int64_t i = 0; i < block.size; ++i) output[i] = heads[i] != 0 ? identity : output[i];
    }
    if (line.is_first(block.offset)) output[0] = line.first_output;
  }

  SerialWorker<Operator> serial_;
  int64_t largest_;
  bool streaming_;
  std::shared_ptr<T> scratch_;
  Prefetcher prefetcher_{nullptr, 0};
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
