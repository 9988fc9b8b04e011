// Scans blocks in the fixed order, on vectors where they suit. Included once for each SIMD target.
#if defined(ISOKERN_TREE_WORKER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_TREE_WORKER_INL
#undef ISOKERN_TREE_WORKER_INL
#else
#define ISOKERN_TREE_WORKER_INL
#endif

#include <algorithm>
#include <memory>

#include "isokern/detail/memory.hpp"
#include "ops/arrays/scan/chained_block-inl.hpp"
#include "ops/arrays/scan/nested_block-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

template <class Operator>
class TreeWorker {
 public:
  using Scan = std::conditional_t<Nested<Operator>, NestedBlock<Operator>, ChainedBlock<Operator>>;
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
    return Scan(serial_.op, scratch_.get(), block.size).start(line, block.offset, prefetcher_);
  }

  void finish(const Line& line, Block block, Setting<Operator>& setting) const {
    if (!suits(line, block)) return serial_.finish(line, block, setting);
    const Scan scan(serial_.op, scratch_.get(), block.size);
    if (streaming_ && block.size == kCpuBlock) {
      scan.template write<true>(line, block.offset, setting, prefetcher_);
    } else {
      scan.template write<false>(line, block.offset, setting, prefetcher_);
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
