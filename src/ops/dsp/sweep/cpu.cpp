#include <algorithm>

#include "isokern/detail/threads.hpp"
#include "math/cpu_targets.hpp"
#include "ops/dsp/sweep/kernels.hpp"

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
    const u32 width = sweeper_.shape.width;
    switch (sweeper_.shape.kind) {
      case UNPACK_BINS: return cross_bins<false>(k, min(end, width - 1), width - 1);
      case PACK_BINS:
        return sweeper_.input.gap != 0 && sweeper_.input.length >= 2 * width ? cross_bins<true>(k, end, width)
                                                                             : k;
      case LOWER_BINS: return copy_bins(k, end);
      case WINDOW: return window(k, end);
      case MIX: return mix<1>(mix<4>(k, end), end);
      case ADD_ROUNDED: return add_rounded(k, end);
      default: return k;
    }
  }

 private:
  template <bool kPacks>
  u32 cross_bins(u32 k, u32 end, int64_t points) const {
    const typename L::Tag d;
    const T* from = sweeper_.source + read_.index;
    for (; k + kLanes <= end; k += kLanes) {
      const Complex bin = L::load_pairs(from + 2 * k);
      const Complex root = L::load_pairs(sweeper_.weights + 2 * k);
      const Complex backwards = L::load_pairs(from + 2 * (points - k - (kLanes - 1)));
      const Complex mirror = {hn::Reverse(d, backwards.x), hn::Reverse(d, backwards.y)};
      L::store_pairs(kPacks ? L().packed_bin(bin, mirror, root) : L().real_bin(bin, mirror, root),
                     to_ + 2 * k);
    }
    return k;
  }

  u32 copy_bins(u32 k, u32 end) const {
    std::copy_n(sweeper_.source + read_.index + 2 * k, 2 * (end - k), to_ + 2 * k);
    return end;
  }

  u32 window(u32 k, u32 end) const {
    if (read_.position + k >= sweeper_.input.length || read_.position + end > sweeper_.input.length) return k;
    for (; k + kLanes <= end; k += kLanes)
      L::store(L::load(sweeper_.source + (read_.index + k)) * L::load(sweeper_.weights + k), to_ + k);
    return k;
  }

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
    // Bin 0 is special to some kinds.
    for (u32 k = std::max<int64_t>(first - line * sweep.width, 0), start = k; k < stop; ++k) {
      if (k == max(start, kind == UNPACK_BINS || kind == PACK_BINS || kind == LOWER_BINS))
        k = VectorSweeper<T>(sweeper, read, written).run(k, stop);
      if (k < stop) sweeper.sweep_output(kind, read, written, k);
    }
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
  const int64_t grain = std::max<int64_t>((1 << 15) / (sweep.kind == SweepKind::mix ? sweep.terms : 1), 512);
  for_each_part(device, outputs, grain,
                [&](int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(sweep_part)(sweep, begin, end); });
}

}  // namespace

SweepKernels SweepKernels::cpu() { return {sweep_with_threads}; }

}  // namespace isokern::detail
#endif
