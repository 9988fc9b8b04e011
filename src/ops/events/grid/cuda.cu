#include "isokern/detail/memory.hpp"
#include "ops/events/grid/cuda_tiles.cuh"
#include "ops/events/tuning.hpp"

namespace isokern::detail {
namespace {

template <Rule kRule>
__global__ __launch_bounds__(tuning::grid::kScatterThreads) void scatter(Binning binning, EventColumns events,
                                                                         GridSums sums) {
  Summary summary;
  for (int64_t row = global_thread(); row < events.count;
       row += int64_t{gridDim.x} * tuning::grid::kScatterThreads) {
    const Event event = load_event(events, row);
    if (!binning.admit(event, events.first_index + row, summary)) continue;
    const int64_t pixel = int64_t{event.y} * binning.width + event.x;
    share_out<kRule>(binning, binning.offset_of(event.t), event.p > 0, [&](int plane, int64_t amount) {
      const int64_t cell = plane * binning.pixels() + pixel;
      if constexpr (kRule == Rule::latest) {
        atomicMax(sums.cells + cell, amount);
      } else {
        sums.add(cell, amount);
      }
    });
  }
  sums.summary->include(summary);
}

__global__ __launch_bounds__(tuning::grid::kScatterThreads) void summarise_times(const int64_t* times,
                                                                                 int64_t count,
                                                                                 AtomicSummary* total) {
  Summary summary;
#pragma unroll 4
  for (int64_t row = global_thread(); row < count;
       row += int64_t{gridDim.x} * tuning::grid::kScatterThreads) {
    const int64_t t = __ldcs(times + row);
    summary.times.include({t, t});
  }
  total->include(summary);
}

LaunchShape filling(const CudaScope& scope, int64_t rows) {
  return {std::min<int64_t>(ceil_div(rows, tuning::grid::kScatterThreads),
                            tuning::grid::kScatterBlocksPerSm * scope.multiprocessors()),
          tuning::grid::kScatterThreads};
}

Summary download(const Device& device, const AtomicSummary* on_gpu) {
  AtomicSummary summary{};
  transfer(Device(), &summary, device, on_gpu, sizeof(summary));
  return summary.decoded();
}

TimeRange range_of(const Device& device, const int64_t* times, int64_t count) {
  const CudaScope scope(device);
  const auto summary = scratch<AtomicSummary>(device, 1);
  zero_bytes(device, summary.get(), sizeof(AtomicSummary));
  launch(scope, summarise_times, filling(scope, count), times, count, summary.get());
  return download(device, summary.get()).times;
}

template <Rule kRule>
__global__ __launch_bounds__(tuning::grid::kScatterThreads) void finish(Binning binning, const int64_t* cells,
                                                                        void* output, int bytes) {
  const int64_t count = binning.channels * binning.pixels();
  const int64_t cell = global_thread();
  if (cell >= count) return;
  const uint64_t bits =
      finish_cell<kRule>(binning, cells[cell], kRule == Rule::mean ? cells[cell + count] : 0);
  if (bytes == 1) static_cast<uint8_t*>(output)[cell] = bits;
  if (bytes == 4) static_cast<uint32_t*>(output)[cell] = bits;
  if (bytes == 8) static_cast<uint64_t*>(output)[cell] = bits;
}

class CudaGrid final : public Grid {
 public:
  CudaGrid(const Device& device, const Binning& binning)
      : device_(device),
        binning_(binning),
        cells_(binning.planes() * binning.pixels()),
        memory_(scratch<int64_t>(device, cells_ + kSummaryWords)) {
    zero_bytes(device, memory_.get(), (cells_ + kSummaryWords) * int64_t{sizeof(int64_t)});
  }

  void add(const EventColumns& events) override {
    const CudaScope scope(device_);
    if (add_by_tiles(scope, binning_, events, sums())) return;
    const auto kernel = visit_rule(binning_.rule, [](auto rule) { return &scatter<decltype(rule)::value>; });
    launch(scope, kernel, filling(scope, events.count), binning_, events, sums());
  }

  Summary summary() override { return download(device_, sums().summary); }

  void write(void* output, bool /*is_past_cache*/) override {
    const auto kernel = visit_rule(binning_.rule, [](auto rule) { return &finish<decltype(rule)::value>; });
    launch(CudaScope(device_), kernel,
           {ceil_div(binning_.channels * binning_.pixels(), tuning::grid::kScatterThreads),
            tuning::grid::kScatterThreads},
           binning_, memory_.get(), output, static_cast<int>(itemsize(binning_.dtype)));
  }

  void read(int64_t* cells) override {
    transfer(Device(), cells, device_, memory_.get(), cells_ * int64_t{sizeof(int64_t)});
  }

 private:
  static constexpr int64_t kSummaryWords = sizeof(AtomicSummary) / sizeof(int64_t);

  GridSums sums() const {
    return {reinterpret_cast<unsigned long long*>(memory_.get()),
            reinterpret_cast<AtomicSummary*>(memory_.get() + cells_)};
  }

  Device device_;
  Binning binning_;
  int64_t cells_;
  std::shared_ptr<int64_t> memory_;
};

std::unique_ptr<Grid> make_grid(const Device& device, const Binning& binning, int64_t /*most_events*/) {
  return std::make_unique<CudaGrid>(device, binning);
}

}  // namespace

GridKernels GridKernels::cuda() { return {make_grid, range_of}; }

}  // namespace isokern::detail
