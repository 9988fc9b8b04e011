#include <algorithm>
#include <cmath>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "math/cpu_targets.hpp"
#include "ops/dsp/fir/kernels.hpp"
#include "ops/dsp/tuning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/dsp/fir/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "math/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

using dialect::Fir;
using dialect::max;

template <class T>
struct Exact {
  ISOKERN_SCALAR_ARITHMETIC(T)
#include "ops/dsp/fir/exact.cl"
};

/// A period is `up` outputs from `down` samples. The lanes of a vector are the same output of neighbouring
/// periods, so they share their taps; a tile's samples are dealt into `down` rows to make theirs adjacent.
template <class T>
class Tiles {
  using L = Lanes<T>;
  static constexpr int64_t kStrip = tuning::fir::kSumVectors * L::kCount;

 public:
  explicit Tiles(const FirJob& job)
      : job_(job),
        exact_{static_cast<T*>(job.signal.data), static_cast<T*>(job.taps.data),
               static_cast<T*>(job.out.data), job.shape()},
        periods_(ceil_div(exact_.fir.first_phase + job.out.length, job.up)),
        longest_(ceil_div(job.taps.length, job.up)),
        uses_vectors_(periods_ >= tuning::fir::kSumVectors && job.down <= tuning::fir::kTileSamples),
        tile_(uses_vectors_
                  ? std::min(ceil_div(tuning::fir::kTileSamples, std::max(job.up, job.down) * kStrip),
                             ceil_div(periods_, kStrip)) *
                        kStrip
                  : ceil_div(tuning::fir::kScalarTileOutputs, job.up)),
        pitch_((tile_ + (longest_ + 2 * job.down) / job.down) | 1) {}

  int64_t per_row() const { return ceil_div(periods_, tile_); }
  int64_t buffer_size() const { return uses_vectors_ ? job_.signal.parts() * job_.down * pitch_ : 0; }

  void run(int64_t row, int64_t tile, T* buffer) const {
    const int64_t first = tile * tile_;
    if (!uses_vectors_) return run_exactly(row, first);
    const int64_t oldest = exact_.fir.first_sample + first * job_.down - (longest_ - 1);
    const bool is_inside = oldest >= 0 && oldest + job_.down * pitch_ <= job_.signal.length;
    const T* samples = buffer;
    if (is_inside && job_.down == 1 && job_.signal.parts() == 1) {
      samples = exact_.signal + row * job_.signal.length + oldest;
    } else {
      deal(row, oldest, buffer);
    }
    for (int64_t period = first; period < std::min(first + tile_, periods_); period += kStrip) {
      for (int64_t phase = 0; phase < job_.up; ++phase) {
        for (int64_t part = 0; part < job_.out.parts(); ++part)
          run_strip({row, period, phase, part}, samples + (period - first), is_inside);
      }
    }
  }

 private:
  /// kStrip outputs, `up` apart.
  struct Strip {
    int64_t row;
    int64_t period;
    int64_t phase;
    int64_t part;
  };

  static HWY_INLINE void copy_spaced(const T* from, int64_t from_step, T* to, int64_t to_step,
                                     int64_t count) {
    if (from_step == 1 && to_step == 1) {
      std::copy_n(from, count, to);
    } else {
      for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
    }
  }

  static HWY_INLINE bool has_nan(const T* strip) {
    for (int v = 0; v < tuning::fir::kSumVectors; ++v) {
      if (!hn::AllFalse(typename L::Tag(), hn::IsNaN(L::load(strip + v * L::kCount)))) return true;
    }
    return false;
  }

  void put_exact(int64_t row, int64_t index, int64_t part) const {
    Exact<T> exact = exact_;
    exact.destination[(row * job_.out.length + index) * job_.out.parts() + part] =
        exact.exact_output(row, index, part);
  }

  void run_exactly(int64_t row, int64_t period) const {
    const int64_t first = period * job_.up - exact_.fir.first_phase;
    for (int64_t i = std::max<int64_t>(first, 0); i < std::min(first + tile_ * job_.up, job_.out.length);
         ++i) {
      for (int64_t part = 0; part < job_.out.parts(); ++part) put_exact(row, i, part);
    }
  }

  void deal(int64_t row, int64_t oldest, T* buffer) const {
    const int64_t parts = job_.signal.parts();
    const int64_t down = job_.down;
    const T* from = exact_.signal + row * job_.signal.length * parts;
    for (int64_t plane = 0; plane < parts * down; ++plane, buffer += pitch_) {
      const int64_t start = oldest + plane % down;
      const int64_t first = std::clamp<int64_t>(ceil_div(-start, down), 0, pitch_);
      const int64_t end = std::clamp(ceil_div(job_.signal.length - start, down), first, pitch_);
      std::fill(buffer, buffer + first, T{});
      if (first < end)
        copy_spaced(from + (start + first * down) * parts + plane / down, down * parts, buffer + first, 1,
                    end - first);
      std::fill(buffer + end, buffer + pitch_, T{});
    }
  }

  HWY_INLINE void run_strip(const Strip& strip, const T* samples, bool is_inside) const {
    const int64_t up = job_.up;
    const int64_t down = job_.down;
    const int64_t past = exact_.fir.first_tap + strip.phase * down;
    const int64_t ahead = up == 1 ? past : past / up;
    const int64_t first_tap = past - ahead * up;
    const int64_t newest = exact_.fir.first_sample + strip.period * down + ahead;
    const int64_t first = std::max<int64_t>(newest + 1 - job_.signal.length, 0);
    const int64_t count = longest_ - (first_tap + (longest_ - 1) * up >= job_.taps.length ? 1 : 0);
    const int64_t end = std::min(count, newest + (kStrip - 1) * down + 1);
    const int64_t tap_parts = job_.taps.parts();

    typename L::real sums[tuning::fir::kSumVectors];
    for (auto& sum : sums) sum = L::literal(0);
    for (int64_t tap_part = 0; tap_part < tap_parts && first < end; ++tap_part) {
      const int64_t signal_part = strip.part ^ tap_part;
      if (signal_part >= job_.signal.parts()) continue;
      const T* tap =
          exact_.taps + (strip.row * job_.tap_pitch + first_tap + first * up) * tap_parts + tap_part;
      const T sign = tap_part > strip.part ? -1 : 1;
      const int64_t position = longest_ - 1 + ahead - first;
      const int64_t column = down == 1 ? position : position / down;
      int64_t plane = position - column * down;
      int64_t at = (signal_part * down + plane) * pitch_ + column;
      for (int64_t i = first; i < end; ++i, tap += up * tap_parts) {
        const auto weight = hn::Set(typename L::Tag(), sign * *tap);
        UNROLL
        for (int v = 0; v < tuning::fir::kSumVectors; ++v)
          sums[v] = L::fma(weight, L::load(samples + at + v * L::kCount), sums[v]);
        at -= pitch_;
        if (--plane < 0) {
          plane = down - 1;
          at += down * pitch_ - 1;
        }
      }
    }

    const int64_t index = strip.period * up + strip.phase - exact_.fir.first_phase;
    const bool is_plain = is_inside && up == 1 && job_.out.parts() == 1 && index + kStrip <= job_.out.length;
    T results[kStrip];
    T* to = is_plain ? exact_.destination + strip.row * job_.out.length + index : results;
    UNROLL
    for (int v = 0; v < tuning::fir::kSumVectors; ++v) L::store(sums[v] + L::literal(0), to + v * L::kCount);
    if (!is_plain) spread(strip, index, results, is_inside);
  }

  HWY_NOINLINE void spread(const Strip& strip, int64_t index, const T* results, bool is_inside) const {
    const int64_t up = job_.up;
    const int64_t parts = job_.out.parts();
    const int64_t first = index < 0 ? 1 : 0;
    const int64_t end = std::min(kStrip, ceil_div(job_.out.length - index, up));
    T* to = exact_.destination + strip.row * job_.out.length * parts + strip.part;
    if (first >= end) return;
    copy_spaced(results + first, 1, to + (index + first * up) * parts, up * parts, end - first);
    if (is_inside || !has_nan(results)) return;
    for (int64_t i = first; i < end; ++i) {
      if (std::isnan(results[i])) put_exact(strip.row, index + i * up, strip.part);
    }
  }

  const FirJob& job_;
  Exact<T> exact_;
  int64_t periods_;
  int64_t longest_;  ///< The most taps of an output.
  bool uses_vectors_;
  int64_t tile_;   ///< In periods.
  int64_t pitch_;  ///< Of the dealt rows.
};

template <class T>
void filter_as(const Device& device, const FirJob& job) {
  const Tiles<T> tiles(job);
  const int64_t count = job.rows * tiles.per_row();
  const int64_t work =
      job.rows * job.out.length * (job.taps.length / job.up + tuning::fir::kMultiplicationsPerOutput);
  const int64_t per_task = ceil_div(count, ceil_div(work, tuning::fir::kGrainMultiplications));
  const int threads = static_cast<int>(
      std::min<int64_t>(threads_for(device, work, tuning::fir::kGrainMultiplications), count));
  const auto buffers = scratch<T>(Device(), threads * tiles.buffer_size());
  for_each_task(threads, ceil_div(count, per_task), [&](int64_t task, int rank) {
    for (int64_t i = task * per_task; i < std::min((task + 1) * per_task, count); ++i)
      tiles.run(i / tiles.per_row(), i % tiles.per_row(), buffers.get() + rank * tiles.buffer_size());
  });
}

}  // namespace

void filter_rows(const Device& device, const FirJob& job) {
  if (part_dtype(job.out.dtype) == DType::float32) return filter_as<float>(device, job);
  filter_as<double>(device, job);
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {

HWY_EXPORT(filter_rows);

FirKernels FirKernels::cpu() {
  return {[](const Device& device, const FirJob& job) { HWY_DYNAMIC_DISPATCH(filter_rows)(device, job); }};
}

}  // namespace isokern::detail
#endif
