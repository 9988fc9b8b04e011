#include <algorithm>

#include "isokern/detail/threads.hpp"
#include "math/cpu_targets.hpp"
#include "ops/dsp/sweep/kernels.hpp"
#include "ops/dsp/tuning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/dsp/sweep/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "math/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

using dialect::Framing;
using dialect::max;
using dialect::Place;
using dialect::select;
using dialect::SweepShape;

#include "ops/dsp/sweep/sweeper.inc"

/// Whole vectors of a line's outputs, for the kinds that take the time. Each function does what it can from
/// `k` to `end`, and returns where it stopped.
template <class T>
class VectorSweeper {
  using L = Lanes<T>;
  using Complex = typename L::Complex;
  static constexpr u32 kLanes = L::kCount;

 public:
  VectorSweeper(const Sweeper<T>& sweeper, Place read, Place written)
      : sweeper_(sweeper), read_(read), to_(sweeper.destination + written.index) {}

  u32 run(u32 k, u32 end) const {
    switch (sweeper_.shape.kind) {
      case MIX: return mix<1>(mix<4>(k, end), end);
      case ADD_ROUNDED: return add_rounded(k, end);
      default: return k;
    }
  }

 private:
  u32 add_rounded(u32 k, u32 end) const {
    const auto inner = L::literal(sweeper_.inner);
    const auto outer = L::literal(sweeper_.outer);
    for (; k + kLanes <= end; k += kLanes) {
      const auto sum = sweeper_.shape.terms != 0 ? L::load(to_ + k) : L::literal(0);
      L::store(sum + outer * hn::Round(inner * L::load(sweeper_.source + (read_.index + k))), to_ + k);
    }
    return k;
  }

  /// Several vectors at once hide the latency of the sums.
  template <u32 kVectors>
  u32 mix(u32 k, u32 end) const {
    Sweeper<T> sweeper = sweeper_;
    const T* ring = sweeper.source + read_.row * sweeper.input.pitch;
    for (; k + kVectors * kLanes <= end; k += kVectors * kLanes) {
      Complex sums[kVectors];
      for (Complex& sum : sums) sum = L().complex_zero();
      const T* spectrum = sweeper.weights + 2 * (read_.row * sweeper.shape.span + k);
      for (u32 term = 0, position = read_.position; term < sweeper.shape.terms; ++term) {
        UNROLL
        for (u32 i = 0; i < kVectors; ++i) {
          sums[i] = L().plus_product(sums[i], L::load_pairs(ring + position + 2 * k + 2 * i * kLanes),
                                     L::load_pairs(spectrum + 2 * i * kLanes));
        }
        position = sweeper.earlier(position);
        spectrum += 2 * sweeper.shape.width;
      }
      UNROLL
      for (u32 i = 0; i < kVectors; ++i) L::store_pairs(sums[i], to_ + 2 * (k + i * kLanes));
    }
    return k;
  }

  const Sweeper<T>& sweeper_;
  Place read_;
  T* to_;
};

template <class T>
void sweep_outputs(const Sweep& sweep, int64_t first, int64_t end) {
  Sweeper<T> sweeper(sweep);
  const u32 kind = sweeper.shape.kind;
  for (int64_t line = first / sweep.width; line * sweep.width < end; ++line) {
    const Place read = dialect::locate(sweeper.input, line);
    const Place written = dialect::locate(sweeper.output, line);
    const u32 stop = std::min(end - line * sweep.width, sweep.width);
    const u32 start = std::max<int64_t>(first - line * sweep.width, 0);
    for (u32 k = VectorSweeper<T>(sweeper, read, written).run(start, stop); k < stop; ++k)
      sweeper.sweep_output(kind, read, written, k);
  }
}

}  // namespace

void sweep_part(const Sweep& sweep, int64_t first, int64_t end) {
  if (part_dtype(sweep.dtype) == DType::float32) return sweep_outputs<float>(sweep, first, end);
  sweep_outputs<double>(sweep, first, end);
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {
namespace {

HWY_EXPORT(sweep_part);

void sweep_with_threads(const Device& device, const Sweep& sweep) {
  const int64_t outputs = sweep.lines * sweep.width;
  const int64_t grain =
      std::max<int64_t>(tuning::dsp::kSweepGrainTerms / (sweep.kind == SweepKind::mix ? sweep.terms : 1),
                        tuning::dsp::kLeastSweepOutputs);
  for_each_part(device, outputs, grain,
                [&](int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(sweep_part)(sweep, begin, end); });
}

}  // namespace

SweepKernels SweepKernels::cpu() { return {sweep_with_threads}; }

}  // namespace isokern::detail
#endif
