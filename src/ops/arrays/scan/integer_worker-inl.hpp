// Prefix sums of a block of integers, which may be added in any order. Included once for each SIMD target.
#if defined(ISOKERN_INTEGER_WORKER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_INTEGER_WORKER_INL
#undef ISOKERN_INTEGER_WORKER_INL
#else
#define ISOKERN_INTEGER_WORKER_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <memory>

#include "isokern/detail/cpu_engine.hpp"
#include "isokern/detail/memory.hpp"
#include "ops/arrays/lines.hpp"
#include "ops/arrays/scan/prefetcher.hpp"
#include "ops/arrays/vector_ops-inl.hpp"
#include "ops/arrays/widening-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

template <class T>
class IntegerSumWorker {
 public:
  using Line = ArrayLine<Add<T>>;

  IntegerSumWorker(const Add<T>& /*op*/, int64_t length, bool streaming)
      : largest_(std::min(length, kCpuBlock)), streaming_(streaming) {}

  T start(const Line& line, Block block, Block upcoming) {
    if (!suits(line, block)) return SerialWorker<Add<T>>{}.total(line, block);
    Prefetcher prefetcher(line.input + upcoming.offset, upcoming.size * sizeof(T));
    const T* input = line.input + block.offset;
    auto sums = hn::Zero(D());
    for (int64_t i = 0; i < block.size; i += kStep) {
      prefetcher.advance<kStep * sizeof(T) / 4>();
      for (int64_t j = i; j < i + kStep; j += kLanes) sums = hn::Add(sums, hn::LoadU(D(), input + j));
    }
    prefetcher_ = prefetcher;
    terms_ = input;
    return wrapping_total(sums);
  }

  template <int Run>
  T start(const WideningLine<Run>& line, Block block, Block upcoming) {
    if (!suits(line, block)) return SerialWorker<Add<T>>{}.total(line, block);
    if (!widened_) widened_ = scratch<T>(Device(), largest_);
    prefetcher_ = Prefetcher(line.address(upcoming.offset), upcoming.size * line.integer.spacing);
    terms_ = widened_.get();
    return widen_block<true>(line, block, widened_.get());
  }

  template <class AnyLine>
  void finish(const AnyLine& line, Block block, Setting<Add<T>>& setting) const {
    if (!suits(line, block)) return SerialWorker<Add<T>>{}.finish(line, block, setting);
    T* output = line.output + block.offset;
    if (streaming_ && block.size == kCpuBlock)
      return write<true>(terms_, output, block.size, setting.before, line.exclusive);
    write<false>(terms_, output, block.size, setting.before, line.exclusive);
  }

 private:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());
  static constexpr int64_t kStep = 256 / sizeof(T);

  template <class AnyLine>
  static bool suits(const AnyLine& line, Block block) {
    return line.stride == 1 && block.size >= kStep;
  }

  /// Each lane plus those before it.
  static HWY_INLINE V lane_prefixes(V sums) {
#if HWY_TARGET != HWY_SCALAR
    // Shifts work within 16 bytes. Beyond that, each upper half takes the last lane of its lower half.
    const D d;
    sums = hn::Add(sums, hn::ShiftLeftLanes<1>(d, sums));
    if constexpr (sizeof(T) == 4) sums = hn::Add(sums, hn::ShiftLeftLanes<2>(d, sums));
    for (T half = 16 / sizeof(T); half < kLanes; half *= 2) {
      const V lanes = hn::Iota(d, 0);
      const V source = hn::Or(hn::AndNot(hn::Set(d, half), lanes), hn::Set(d, half - 1));
      const V lower = hn::TableLookupLanes(sums, hn::IndicesFromVec(d, source));
      sums = hn::Add(sums, hn::IfThenElseZero(hn::TestBit(lanes, hn::Set(d, half)), lower));
    }
#endif
    return sums;
  }

  template <bool Streaming>
  void write(const T* input, T* output, int64_t size, T sum, bool exclusive) const {
    const D d;
    const auto one_by_one = [&](int64_t first, int64_t end) {
      for (int64_t i = first; i < end; ++i) {
        const T term = input[i];
        output[i] = exclusive ? sum : sum + term;
        sum += term;
      }
    };
    constexpr int64_t kLine = 64 / sizeof(T);
    int64_t i = -reinterpret_cast<uintptr_t>(output) % 64 / sizeof(T);
    one_by_one(0, i);
    Prefetcher prefetcher = prefetcher_;
    const auto last = hn::IndicesFromVec(d, hn::Set(d, kLanes - 1));
    const V own_share = hn::Set(d, exclusive ? ~T{0} : 0);
    V carry = hn::Set(d, sum);
    for (; i + kLine <= size; i += kLine) {
      prefetcher.advance<64>();
      for (int64_t j = i; j < i + kLine; j += kLanes) {
        const V terms = hn::LoadU(d, input + j);
        const V prefixes = lane_prefixes(terms);
        const V results = hn::Sub(hn::Add(carry, prefixes), hn::And(own_share, terms));
        if constexpr (Streaming) {
          hn::Stream(results, d, output + j);
        } else {
          hn::Store(results, d, output + j);
        }
        carry = hn::Add(carry, hn::TableLookupLanes(prefixes, last));
      }
    }
    sum = hn::GetLane(carry);
    one_by_one(i, size);
    if constexpr (Streaming) hwy::FlushStream();
  }

  int64_t largest_;
  bool streaming_;
  const T* terms_ = nullptr;  // Of the block that has been started.
  std::shared_ptr<T> widened_;
  Prefetcher prefetcher_{nullptr, 0};
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
