#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/dtypes.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/events/grid/kernels.hpp"
#include "ops/events/grid/placing.hpp"
#include "ops/events/grid/private_grid.hpp"
#include "ops/events/grid/sparse.hpp"
#include "ops/events/tuning.hpp"

namespace isokern::detail {
namespace {

/// Each thread sums into whole planes of its own.
template <Rule kRule, class Cell>
class DenseGrid final : public Grid {
 public:
  DenseGrid(const Device& device, const Binning& binning) : device_(device), binning_(binning) {}

  void add(const EventColumns& events) override {
    const int64_t affordable =
        std::max(tuning::grid::kPrivateGridsBytes, 13 * events.count) / OwnGrid::bytes(binning_);
    const int64_t grain = std::max<int64_t>(binning_.pixels() / tuning::grid::kPixelsPerGrainEvent,
                                            tuning::grid::kDenseGrainEvents);
    const auto threads =
        static_cast<int>(std::clamp<int64_t>(affordable, 1, threads_for(device_, events.count, grain)));
    while (std::ssize(private_grids_) < threads)
      private_grids_.push_back(std::make_unique<OwnGrid>(binning_));
    for_each_task(threads, threads,
                  [&](int64_t task, int) { add_to(*private_grids_[task], share_of(events, task, threads)); });
  }

  Summary summary() override {
    Summary summary;
    for (const auto& own : private_grids_) summary.include(own->summary);
    return summary;
  }

  void write(void* output, bool /*is_past_cache*/) override {
    if constexpr (kRule == Rule::count) {
      if (itemsize(binning_.dtype) == 8) return write_as(static_cast<uint64_t*>(output));
    }
    write_as(static_cast<std::conditional_t<kRule == Rule::histogram, uint8_t, uint32_t>*>(output));
  }

  void read(int64_t* cells) override {
    const int64_t pixels = binning_.pixels();
    for_each_task(threads_for(device_, binning_.planes() * pixels, 4 * tuning::grid::kBandPixels),
                  binning_.planes(), [&](int64_t plane, int) {
                    std::fill_n(cells + plane * pixels, pixels, 0);
                    merge(find(plane * pixels), pixels, cells + plane * pixels);
                  });
    for (const auto& [cell, sum] : OwnGrid::wrapped_sums(private_grids_)) cells[cell] = sum;
  }

 private:
  using OwnGrid = PrivateGrid<kRule, Cell>;
  using Planes = std::vector<const Cell*>;

  void add_to(OwnGrid& own, const EventColumns& events) const {
    const int64_t pixels = binning_.pixels();
    const auto add_run = [&own, pixels](const PlacedRun& placed, const TimeRange& times) {
      Cell* cells = own.open(times);
      for (int64_t i = 0; i < tuning::grid::kRunEvents; ++i) {
        Cell* cell = cells + placed.cells[i];
        own.add(cell, static_cast<Cell>(placed.firsts[i]));
        if constexpr (kRule == Rule::voxel) own.add(cell + pixels, placed.seconds[i]);
        if constexpr (kRule == Rule::mean) own.add(cell + 2 * pixels, 1);
      }
    };
    own.summary.include(
        place_events(binning_, pixels, events, add_run,
                     [&](int64_t pixel, int64_t offset, bool on) { own.add_event(pixel, offset, on); }));
  }

  template <class Out>
  void write_as(Out* output) const {
    const int64_t pixels = binning_.pixels();
    const int64_t bands = ceil_div(pixels, tuning::grid::kBandPixels);
    for_each_task(threads_for(device_, binning_.channels * pixels, 4 * tuning::grid::kBandPixels),
                  binning_.channels * bands, [&](int64_t task, int) {
                    const int64_t first = task % bands * tuning::grid::kBandPixels;
                    write_band(task / bands * pixels + first,
                               std::min(tuning::grid::kBandPixels, pixels - first), output);
                  });
    with_standard_floats([&] {
      for (const auto& [cell, sum] : OwnGrid::wrapped_sums(private_grids_))
        output[cell] = static_cast<Out>(finish_cell<kRule>(binning_, sum));
    });
  }

  /// The cell in each private grid that has it.
  Planes find(int64_t cell) const {
    Planes planes;
    for (const auto& own : private_grids_) {
      if (const Cell* found = own->find(cell)) planes.push_back(found);
    }
    return planes;
  }

  /// Writes cells of one channel, as if none had wrapped.
  template <class Out>
  void write_band(int64_t first, int64_t count, Out* output) const {
    Planes cells = find(first);
    Planes events = kRule == Rule::mean ? find(first + 2 * binning_.pixels()) : Planes();
    for (const int64_t end = first + count; first < end; first += tuning::grid::kPieceCells) {
      write_piece(cells, events, std::min(tuning::grid::kPieceCells, end - first), output + first);
      for (const Cell*& plane : cells) plane += tuning::grid::kPieceCells;
      for (const Cell*& plane : events) plane += tuning::grid::kPieceCells;
    }
  }

  template <class Out>
  void write_piece(const Planes& cells, const Planes& events, int64_t count, Out* output) const {
    if constexpr (kRule == Rule::latest) {
      if (count == tuning::grid::kPieceCells) return runs_.finish_keys(cells, output);
    }
    if constexpr (kRule == Rule::histogram) {
      const auto cutoff = static_cast<uint8_t>(binning_.cutoff);
      std::fill_n(output, count, 0);
      for (const uint8_t* plane : cells) {
        for (int64_t i = 0; i < count; ++i) output[i] += std::min<uint8_t>(plane[i], cutoff - output[i]);
      }
    } else {
      if constexpr (std::is_same_v<Cell, int32_t> && kRule != Rule::latest) {
        if (binning_.dtype == DType::float32 &&
            runs_.divide_small_sums(cells, count, binning_.span, reinterpret_cast<float*>(output)))
          return;
      }
      int64_t sums[tuning::grid::kPieceCells] = {};
      int64_t divisors[kRule == Rule::mean ? tuning::grid::kPieceCells : 1] = {};
      merge(cells, count, sums);
      if (kRule == Rule::mean) merge(events, count, divisors);
      if (kRule == Rule::count && !is_float(binning_.dtype))
        return static_cast<void>(std::copy_n(sums, count, output));
      for (int64_t i = 0; i < count; ++i)
        output[i] =
            static_cast<Out>(finish_cell<kRule>(binning_, sums[i], divisors[i % std::ssize(divisors)]));
    }
  }

  template <class Total>
  static void merge(const Planes& planes, int64_t count, Total* totals) {
    for (const Cell* plane : planes) {
      for (int64_t i = 0; i < count; ++i)
        totals[i] = kRule == Rule::latest ? std::max<Total>(totals[i], plane[i]) : totals[i] + plane[i];
    }
  }

  Device device_;
  Binning binning_;
  RunKernels runs_ = RunKernels::best();
  std::vector<std::unique_ptr<OwnGrid>> private_grids_;
};

TimeRange range_of(const Device& device, const int64_t* times, int64_t count) {
  const auto range_of_run = RunKernels::best().range;
  std::vector<TimeRange> parts(count / tuning::grid::kRangeTaskEvents);
  for_each_task(
      threads_for(device, count, tuning::grid::kRangeTaskEvents), std::ssize(parts), [&](int64_t task, int) {
        TimeRange part;
        for (int64_t first = 0; first < tuning::grid::kRangeTaskEvents; first += tuning::grid::kRunEvents)
          part.include(range_of_run(times + task * tuning::grid::kRangeTaskEvents + first));
        parts[task] = part;
      });
  TimeRange range;
  for (const TimeRange& part : parts) range.include(part);
  for (int64_t i = count / tuning::grid::kRangeTaskEvents * tuning::grid::kRangeTaskEvents; i < count; ++i)
    range.include({times[i], times[i]});
  return range;
}

std::unique_ptr<Grid> make_grid(const Device& device, const Binning& binning, int64_t most_events) {
  if (auto sparse = make_sparse_grid(device, binning, most_events)) return sparse;
  switch (binning.rule) {
    case Rule::count: return std::make_unique<DenseGrid<Rule::count, int32_t>>(device, binning);
    case Rule::histogram: return std::make_unique<DenseGrid<Rule::histogram, uint8_t>>(device, binning);
    case Rule::latest: return std::make_unique<DenseGrid<Rule::latest, int32_t>>(device, binning);
    case Rule::mean: return std::make_unique<DenseGrid<Rule::mean, int64_t>>(device, binning);
    case Rule::voxel: break;
  }
  if (has_narrow_voxels(binning)) return std::make_unique<DenseGrid<Rule::voxel, int32_t>>(device, binning);
  return std::make_unique<DenseGrid<Rule::voxel, int64_t>>(device, binning);
}

}  // namespace

GridKernels GridKernels::cpu() { return {make_grid, range_of}; }

}  // namespace isokern::detail
