#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "isokern/detail/threads.hpp"
#include "ops/events/grid/tally.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/events/grid/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Events are surveyed and placed in runs that stay in the L1 cache.
constexpr int64_t kRun = 512;

uint16_t greatest_of_run(const uint16_t* values) {
  uint16_t result = 0;
  for (int64_t i = 0; i < kRun; ++i) result = std::max(result, values[i]);
  return result;
}

TimeRange range_of_run(const int64_t* times) {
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

/// For each event of a run, its cell and what it adds there and one channel on.
struct PlacedRun {
  HWY_ALIGN uint32_t cells[kRun];
  HWY_ALIGN int32_t firsts[kRun];
  HWY_ALIGN int32_t seconds[kRun];
};

/// Binning::place on vectors, for accepted events and a narrow binning.
void place_run(const Binning binning, const EventColumns run, PlacedRun& placed) {
  const hn::ScalableTag<int32_t> d;
  const hn::RebindToFloat<decltype(d)> floats;
  const hn::RebindToUnsigned<decltype(d)> unsigneds;
  const auto span = hn::Set(d, static_cast<int32_t>(binning.span));
  for (int64_t i = 0; i < kRun; i += hn::MaxLanes(d)) {
    const auto x = hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint16_t, decltype(d)>(), run.x + i));
    const auto y = hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint16_t, decltype(d)>(), run.y + i));
    const auto off =
        hn::Eq(hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, decltype(d)>(), run.p + i)), hn::Zero(d));
    auto bin = hn::IfThenElseZero(off, hn::Set(d, binning.channels - 1));
    if (!binning.counts) {
      // Accepted offsets fit 32 bits, so the times' low words are enough.
      auto low_words = hn::Undefined(d);
      auto high_words = hn::Undefined(d);
      hn::LoadInterleaved2(d, reinterpret_cast<const int32_t*>(run.t + i), low_words, high_words);
      const auto offset = hn::Sub(low_words, hn::Set(d, static_cast<int32_t>(binning.origin)));
      const auto position = hn::Mul(offset, hn::Set(d, binning.steps));
      bin = hn::ConvertTo(d, hn::Mul(hn::ConvertTo(floats, position), hn::Set(floats, binning.inverse_span)));
      auto rest = hn::Sub(position, hn::Mul(bin, span));
      const auto too_high = hn::BroadcastSignBit(rest);
      const auto too_low = hn::Not(hn::BroadcastSignBit(hn::Sub(rest, span)));
      bin = hn::Sub(hn::Add(bin, too_high), too_low);
      rest = hn::Sub(hn::Add(rest, hn::And(too_high, span)), hn::And(too_low, span));
      const auto second = hn::IfThenElse(off, hn::Neg(rest), rest);
      hn::Store(hn::Sub(hn::IfThenElse(off, hn::Neg(span), span), second), d, placed.firsts + i);
      hn::Store(second, d, placed.seconds + i);
    }
    const auto pixel = hn::BitCast(unsigneds, hn::Add(hn::Mul(y, hn::Set(d, binning.width)), x));
    const auto plane =
        hn::Mul(hn::BitCast(unsigneds, bin), hn::Set(unsigneds, static_cast<uint32_t>(binning.pixels())));
    hn::Store(hn::Add(plane, pixel), unsigneds, placed.cells + i);
  }
}

/// Takes a run that is wholly on the sensor and wholly in or out of the accepted times; else false.
template <class Int>
bool add_plain_run(const Binning& binning, const EventColumns& run, Tally<Int>& tally) {
  if (!binning.is_on_sensor(greatest_of_run(run.x), greatest_of_run(run.y))) return false;
  const TimeRange times = range_of_run(run.t);
  tally.survey.times.include(times);
  if (times.last < binning.accepted.first || times.first > binning.accepted.last) return true;
  if (!binning.accepted.contains(times.first) || !binning.accepted.contains(times.last) ||
      !binning.is_narrow())
    return false;

  PlacedRun placed;
  place_run(binning, run, placed);
  Int* cells = tally.open(times);
  if (binning.counts) {
    for (const uint32_t cell : placed.cells) tally.add(cells + cell, 1);
    return true;
  }
  const int64_t pixels = binning.pixels();
  for (int64_t i = 0; i < kRun; ++i) {
    Int* cell = cells + placed.cells[i];
    tally.add(cell, placed.firsts[i]);
    tally.add(cell + pixels, placed.seconds[i]);
  }
  return true;
}

/// Divides the sum of the `rows` by the span, if float32 holds every sum exactly; else false.
/// Rounding that quotient once is then the same as rounding it to float64 first.
bool divide_small_sums(std::span<const int32_t* const> rows, int64_t count, int64_t span, float* voxels) {
  const hn::ScalableTag<int32_t> d;
  const hn::RebindToFloat<decltype(d)> floats;
  if (count % hn::MaxLanes(d) != 0) return false;
  auto magnitudes = hn::Zero(d);
  for (int64_t i = 0; i < count; i += hn::MaxLanes(d)) {
    auto sums = hn::Zero(d);
    for (const int32_t* row : rows) {
      const auto cells = hn::LoadU(d, row + i);
      sums = hn::Add(sums, cells);
      magnitudes = hn::Or(magnitudes, hn::Or(hn::Abs(cells), hn::Abs(sums)));
    }
    hn::StoreU(hn::Div(hn::ConvertTo(floats, sums), hn::Set(floats, static_cast<float>(span))), floats,
               voxels + i);
  }
  return hn::AllTrue(d, hn::Eq(hn::ShiftRight<24>(magnitudes), hn::Zero(d)));
}

template <class Int>
class CpuGrid final : public Grid {
 public:
  CpuGrid(const Device& device, const Binning& binning) : device_(device), binning_(binning) {}

  void add(const EventColumns& events) override {
    // Each thread has cells of its own; together they may be as large as this, or as the events.
    constexpr int64_t kBudgetBytes = 160 << 20;
    const int64_t affordable = std::max(kBudgetBytes, 13 * events.count) / Tally<Int>::bytes(binning_);
    const int64_t grain = std::max<int64_t>(binning_.pixels() / 8, 1 << 14);
    const auto threads =
        static_cast<int>(std::clamp<int64_t>(affordable, 1, threads_for(device_, events.count, grain)));
    while (std::ssize(tallies_) < threads) tallies_.push_back(std::make_unique<Tally<Int>>(binning_));
    const int64_t share = ceil_div(events.count, threads * kRun) * kRun;
    for_each_task(threads, threads, [&](int64_t task, int) {
      const int64_t end = std::min((task + 1) * share, events.count);
      for (int64_t first = task * share; first < end; first += kRun) {
        if (first % (1 << 20) == 0) InterruptScope::poll();
        const EventColumns run = events.slice(first, std::min(kRun, end - first));
        if (run.count < kRun || !add_plain_run(binning_, run, *tallies_[task]))
          tallies_[task]->add_one_by_one(run);
      }
    });
  }

  Survey survey() override {
    Survey survey;
    for (const auto& tally : tallies_) survey.include(tally->survey);
    return survey;
  }

  void write(void* output) override {
    if (binning_.counts) return write_as(static_cast<uint64_t*>(output));
    write_as(static_cast<float*>(output));
  }

 private:
  static constexpr int64_t kBand = 1 << 15;
  static constexpr int64_t kPiece = 256;

  template <class Out>
  void write_as(Out* output) const {
    const int64_t pixels = binning_.pixels();
    const int64_t bands = ceil_div(pixels, kBand);
    for_each_task(threads_for(device_, binning_.channels * pixels, 4 * kBand), binning_.channels * bands,
                  [&](int64_t task, int) {
                    const int64_t first = task % bands * kBand;
                    write_band(task / bands * pixels + first, std::min(kBand, pixels - first), output);
                  });
    with_standard_floats([&] {
      for (const auto& [cell, sum] : Tally<Int>::wrapped_sums(tallies_)) output[cell] = finished<Out>(sum);
    });
  }

  /// Writes cells of one channel, as if none had wrapped.
  template <class Out>
  void write_band(int64_t first, int64_t count, Out* output) const {
    std::vector<const Int*> rows;
    for (const auto& tally : tallies_) {
      if (const Int* row = tally->find(first)) rows.push_back(row);
    }
    for (const int64_t end = first + count; first < end; first += kPiece) {
      write_piece(rows, std::min(kPiece, end - first), output + first);
      for (const Int*& row : rows) row += kPiece;
    }
  }

  template <class Out>
  void write_piece(std::span<const Int* const> rows, int64_t count, Out* output) const {
    if constexpr (std::is_same_v<Int, int32_t> && std::is_same_v<Out, float>) {
      if (divide_small_sums(rows, count, binning_.span, output)) return;
    }
    int64_t sums[kPiece] = {};
    for (const Int* row : rows) {
      for (int64_t i = 0; i < count; ++i) sums[i] += row[i];
    }
    for (int64_t i = 0; i < count; ++i) output[i] = finished<Out>(sums[i]);
  }

  template <class Out>
  Out finished(int64_t sum) const {
    if constexpr (std::is_same_v<Out, float>) return binning_.voxel(sum);
    return static_cast<Out>(sum);
  }

  Device device_;
  Binning binning_;
  std::vector<std::unique_ptr<Tally<Int>>> tallies_;
};

}  // namespace

TimeRange range_of(const Device& device, const int64_t* times, int64_t count) {
  constexpr int64_t kTask = 128 * kRun;
  std::vector<TimeRange> parts(count / kTask);
  for_each_task(threads_for(device, count, kTask), std::ssize(parts), [&](int64_t task, int) {
    TimeRange part;
    for (int64_t first = 0; first < kTask; first += kRun)
      part.include(range_of_run(times + task * kTask + first));
    parts[task] = part;
  });
  TimeRange range;
  for (const TimeRange& part : parts) range.include(part);
  for (int64_t i = count / kTask * kTask; i < count; ++i) range.include({times[i], times[i]});
  return range;
}

std::unique_ptr<Grid> make_grid(const Device& device, const Binning& binning) {
  // Narrow cells halve the memory that events scatter over, while a wrap is rare enough to be cheap.
  constexpr int64_t kLongestNarrowSpan = 1 << 22;
  if (binning.is_narrow() && binning.span <= kLongestNarrowSpan)
    return std::make_unique<CpuGrid<int32_t>>(device, binning);
  return std::make_unique<CpuGrid<int64_t>>(device, binning);
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {

HWY_EXPORT(make_grid);
HWY_EXPORT(range_of);

GridKernels GridKernels::cpu() { return {HWY_DYNAMIC_DISPATCH(make_grid), HWY_DYNAMIC_DISPATCH(range_of)}; }

}  // namespace isokern::detail
#endif
