#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/events/grid/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/events/grid/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// The sums that one interval of time gives to the bins at its start and its end, or the ON and OFF
/// counts. An event thus touches one cache line. Unsigned, so that a refused input merely wraps.
struct Cell {
  uint64_t first;
  uint64_t second;
};

/// Cells are cleared and read a patch at a time, and only where events fell: real scenes are sparse.
constexpr int64_t kPatch = 8;

/// Events are surveyed and placed in runs that stay in the L1 cache.
constexpr int64_t kRun = 512;

int64_t plane_cells(const Binning& binning) { return ceil_div(binning.pixels(), kPatch) * kPatch; }
int64_t total_cells(const Binning& binning) { return plane_cells(binning) * (binning.steps + 1); }

/// One thread's sums.
class Tally {
 public:
  explicit Tally(const Binning& binning)
      : binning_(binning),
        cells_(scratch<Cell>(Device(), total_cells(binning))),
        touched_(total_cells(binning) / kPatch) {}

  const Survey& survey() const { return survey_; }
  const Cell* cells() const { return cells_.get(); }
  const uint8_t* touched() const { return touched_.data(); }

  void add(const EventColumns& events) {
    for (int64_t first = 0; first < events.count; first += kRun) {
      if (first % (1 << 20) == 0) InterruptScope::poll();
      const EventColumns run = events.slice(first, std::min(kRun, events.count - first));
      if (run.count < kRun || !add_plain_run(run)) add_one_by_one(run);
    }
  }

 private:
  template <class T>
  static T greatest(const T* values) {
    T result = values[0];
    for (int64_t i = 0; i < kRun; ++i) result = std::max(result, values[i]);
    return result;
  }

  static TimeRange range_of(const int64_t* times) {
    const hn::ScalableTag<int64_t> d;
    constexpr int64_t kLanes = hn::MaxLanes(d);
    auto least = hn::Set(d, INT64_MAX);
    auto most = hn::Set(d, INT64_MIN);
    // Four at a time, since a 64-bit minimum has a long latency.
    for (int64_t i = 0; i < kRun; i += 4 * kLanes) {
      const auto a = hn::LoadU(d, times + i);
      const auto b = hn::LoadU(d, times + i + kLanes);
      const auto c = hn::LoadU(d, times + i + 2 * kLanes);
      const auto e = hn::LoadU(d, times + i + 3 * kLanes);
      least = hn::Min(least, hn::Min(hn::Min(a, b), hn::Min(c, e)));
      most = hn::Max(most, hn::Max(hn::Max(a, b), hn::Max(c, e)));
    }
    return {hn::GetLane(hn::MinOfLanes(d, least)), hn::GetLane(hn::MaxOfLanes(d, most))};
  }

  static HWY_INLINE void accumulate(Cell* cells, uint8_t* touched, int64_t index, int64_t first,
                                    int64_t second) {
    if (HWY_UNLIKELY(touched[index / kPatch] == 0)) {
      touched[index / kPatch] = 1;
      std::memset(cells + (index & -kPatch), 0, kPatch * sizeof(Cell));
    }
    cells[index].first += first;
    cells[index].second += second;
  }

  /// Takes a run that is wholly on the sensor and wholly in or out of the accepted times; else false.
  bool add_plain_run(const EventColumns& run) {
    if (!binning_.is_on_sensor(greatest(run.x), greatest(run.y))) return false;
    const TimeRange times = range_of(run.t);
    survey_.times.include(times);
    if (times.last < binning_.accepted.first || times.first > binning_.accepted.last) return true;
    if (!binning_.accepted.contains(times.first) || !binning_.accepted.contains(times.last)) return false;
    if (!binning_.is_narrow()) return false;

    HWY_ALIGN uint32_t indices[kRun];
    HWY_ALIGN int32_t firsts[kRun];
    HWY_ALIGN int32_t seconds[kRun];
    place_run(run, indices, firsts, seconds);
    Cell* cells = cells_.get();
    uint8_t* touched = touched_.data();
    constexpr int64_t kAhead = 16;
    for (int64_t i = 0; i < kRun; ++i) {
      __builtin_prefetch(cells + indices[(i + kAhead) % kRun], 1);
      accumulate(cells, touched, indices[i], firsts[i], seconds[i]);
    }
    return true;
  }

  /// Binning::place on vectors.
  void place_run(const EventColumns& run, uint32_t* indices, int32_t* firsts, int32_t* seconds) const {
    const hn::ScalableTag<int32_t> d;
    const hn::RebindToFloat<decltype(d)> floats;
    const hn::RebindToUnsigned<decltype(d)> unsigneds;
    const auto span = hn::Set(d, static_cast<int32_t>(binning_.span));
    const auto steps = hn::Set(d, binning_.steps);
    const auto origin = hn::Set(d, static_cast<int32_t>(binning_.origin));
    const auto width = hn::Set(d, binning_.width);
    const auto plane = hn::Set(d, static_cast<int32_t>(plane_cells(binning_)));
    const auto inverse_span = hn::Set(floats, binning_.inverse_span);
    const bool counts = binning_.counts;
    for (int64_t i = 0; i < kRun; i += hn::MaxLanes(d)) {
      const auto x = hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint16_t, decltype(d)>(), run.x + i));
      const auto y = hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint16_t, decltype(d)>(), run.y + i));
      const auto off =
          hn::Eq(hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, decltype(d)>(), run.p + i)), hn::Zero(d));
      auto index = hn::Add(hn::Mul(y, width), x);
      auto first = hn::IfThenZeroElse(off, span);
      auto second = hn::IfThenElseZero(off, span);
      if (!counts) {
        // Accepted offsets fit 32 bits, so the times' low words are enough.
        auto low_words = hn::Undefined(d);
        auto high_words = hn::Undefined(d);
        hn::LoadInterleaved2(d, reinterpret_cast<const int32_t*>(run.t + i), low_words, high_words);
        const auto position = hn::Mul(hn::Sub(low_words, origin), steps);
        auto bin = hn::ConvertTo(d, hn::Mul(hn::ConvertTo(floats, position), inverse_span));
        auto rest = hn::Sub(position, hn::Mul(bin, span));
        const auto too_high = hn::BroadcastSignBit(rest);
        const auto too_low = hn::Not(hn::BroadcastSignBit(hn::Sub(rest, span)));
        bin = hn::Sub(hn::Add(bin, too_high), too_low);
        rest = hn::Sub(hn::Add(rest, hn::And(too_high, span)), hn::And(too_low, span));
        index = hn::Add(index, hn::Mul(bin, plane));
        second = hn::IfThenElse(off, hn::Neg(rest), rest);
        first = hn::Sub(hn::IfThenElse(off, hn::Neg(span), span), second);
      }
      hn::Store(hn::BitCast(unsigneds, index), unsigneds, indices + i);
      hn::Store(first, d, firsts + i);
      hn::Store(second, d, seconds + i);
    }
  }

  void add_one_by_one(const EventColumns run) {
    const Binning binning = binning_;
    Survey survey = survey_;
    for (int64_t i = 0; i < run.count; ++i) {
      if (!binning.is_on_sensor(run.x[i], run.y[i])) {
        survey.include({{}, run.first_index + i});
        continue;
      }
      survey.times.include({run.t[i], run.t[i]});
      if (!binning.accepted.contains(run.t[i])) continue;
      const int64_t pixel = int64_t{run.y[i]} * binning.width + run.x[i];
      const int64_t on = run.p[i] != 0 ? 1 : 0;
      if (binning.counts) {
        accumulate(cells_.get(), touched_.data(), pixel, on, 1 - on);
      } else {
        const auto [bin, rest] = binning.place(binning.offset_of(run.t[i]));
        const int64_t sign = 2 * on - 1;
        accumulate(cells_.get(), touched_.data(), bin * plane_cells(binning) + pixel,
                   sign * (binning.span - rest), sign * rest);
      }
    }
    survey_ = survey;
  }

  Binning binning_;
  Survey survey_;
  std::shared_ptr<Cell> cells_;
  std::vector<uint8_t> touched_;
};

class CpuGrid final : public Grid {
 public:
  CpuGrid(const Device& device, const Binning& binning) : device_(device), binning_(binning) {}

  void add(const EventColumns& events) override {
    // Each thread has cells of its own; together they may be as large as this, or as the events.
    constexpr int64_t kBudgetBytes = 160 << 20;
    const int64_t affordable =
        std::max(kBudgetBytes, 13 * events.count) / (total_cells(binning_) * int64_t{sizeof(Cell)});
    const auto threads =
        static_cast<int>(std::clamp<int64_t>(affordable, 1, threads_for(device_, events.count, 1 << 15)));
    tallies_.resize(std::max<size_t>(tallies_.size(), threads));
    const int64_t share = ceil_div(events.count, threads * kRun) * kRun;
    for_each_task(threads, ceil_div(events.count, share), [&](int64_t task, int) {
      if (!tallies_[task]) tallies_[task] = std::make_unique<Tally>(binning_);
      tallies_[task]->add(events.slice(task * share, std::min(share, events.count - task * share)));
    });
    std::erase(tallies_, nullptr);
  }

  Survey survey() override {
    Survey survey;
    for (const auto& tally : tallies_) survey.include(tally->survey());
    return survey;
  }

  void write(void* output) override {
    const int64_t pixels = binning_.pixels();
    const int64_t bands = ceil_div(pixels, kBand);
    for_each_task(threads_for(device_, binning_.channels * pixels, 1 << 17), bands, [&](int64_t band, int) {
      for (int channel = 0; channel < binning_.channels; ++channel) {
        const int64_t first = band * kBand;
        const int64_t count = std::min(kBand, pixels - first);
        if (binning_.counts) {
          write_band(channel, first, count, static_cast<uint64_t*>(output) + channel * pixels + first);
        } else {
          write_band(channel, first, count, static_cast<float*>(output) + channel * pixels + first);
        }
      }
    });
  }

 private:
  static constexpr int64_t kBand = 2048;
  using Sums = hn::CappedTag<uint64_t, kPatch>;

  /// The sums of one band of one channel, and which of its patches have any.
  struct Band {
    HWY_ALIGN uint64_t sums[kBand] = {};
    uint8_t touched[kBand / kPatch] = {};
  };

  /// The positions of the non-zero flags, found without a branch that sparse scenes would mispredict.
  static int list_touched(const uint8_t* flags, int64_t patches, uint16_t* list) {
    int count = 0;
    for (int64_t patch = 0; patch < patches; ++patch) {
      list[count] = static_cast<uint16_t>(patch);
      count += flags[patch];
    }
    return count;
  }

  template <bool Second>
  void gather(Band& band, int64_t first_cell, int64_t patches) const {
    const Sums d;
    uint16_t list[kBand / kPatch + 1];
    for (const auto& tally : tallies_) {
      const uint8_t* flags = tally->touched() + first_cell / kPatch;
      uint8_t any = 0;
      for (int64_t patch = 0; patch < patches; ++patch) any |= flags[patch];
      const int count = any != 0 ? list_touched(flags, patches, list) : 0;
      for (int k = 0; k < count; ++k) {
        band.touched[list[k]] = 1;
        for (int64_t i = list[k] * kPatch; i < (list[k] + 1) * kPatch; i += hn::MaxLanes(d)) {
          auto first = hn::Undefined(d);
          auto second = hn::Undefined(d);
          hn::LoadInterleaved2(d, &tally->cells()[first_cell + i].first, first, second);
          hn::Store(hn::Add(hn::Load(d, band.sums + i), Second ? second : first), d, band.sums + i);
        }
      }
    }
  }

  void write_band(int channel, int64_t first, int64_t count, uint64_t* output) const {
    Band band;
    if (channel == 0) gather<false>(band, first, ceil_div(count, kPatch));
    if (channel == binning_.channels - 1) gather<true>(band, first, ceil_div(count, kPatch));
    std::copy_n(band.sums, count, output);
  }

  void write_band(int channel, int64_t first, int64_t count, float* output) const {
    const int64_t patches = ceil_div(count, kPatch);
    const int64_t plane = plane_cells(binning_);
    Band band;
    gather<false>(band, channel * plane + first, patches);
    if (channel > 0) gather<true>(band, (channel - 1) * plane + first, patches);

    const hn::Rebind<int64_t, Sums> integers;
    const hn::Rebind<double, Sums> doubles;
    const hn::Rebind<float, Sums> floats;
    const auto span = hn::Set(doubles, static_cast<double>(binning_.span));
    HWY_ALIGN float voxels[kBand] = {};
    uint16_t list[kBand / kPatch + 1];
    const int touched = list_touched(band.touched, patches, list);
    for (int k = 0; k < touched; ++k) {
      for (int64_t i = list[k] * kPatch; i < (list[k] + 1) * kPatch; i += hn::MaxLanes(Sums())) {
        const auto sums = hn::ConvertTo(doubles, hn::BitCast(integers, hn::Load(Sums(), band.sums + i)));
        hn::Store(hn::DemoteTo(floats, hn::Div(sums, span)), floats, voxels + i);
      }
    }
    std::copy_n(voxels, count, output);
  }

  Device device_;
  Binning binning_;
  std::vector<std::unique_ptr<Tally>> tallies_;
};

}  // namespace

std::unique_ptr<Grid> make_grid(const Device& device, const Binning& binning) {
  return std::make_unique<CpuGrid>(device, binning);
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {

HWY_EXPORT(make_grid);

GridKernels GridKernels::cpu() { return {HWY_DYNAMIC_DISPATCH(make_grid)}; }

}  // namespace isokern::detail
#endif
