#include "isokern/detail/memory.hpp"
#include "ops/events/grid/cuda_sums.cuh"

namespace isokern::detail {
namespace {

constexpr int kThreads = 256;

__global__ __launch_bounds__(kThreads) void scatter(Binning binning, EventColumns events, GridSums sums) {
  Survey survey;
  for (int64_t row = global_thread(); row < events.count; row += int64_t{gridDim.x} * kThreads) {
    const Event event = load_event(events, row);
    if (!event.admit(binning, events.first_index + row, survey)) continue;
    const int64_t pixel = int64_t{event.y} * binning.width + event.x;
    share_out(binning, binning.offset_of(event.t), event.p != 0,
              [&](int channel, int64_t amount) { sums.add(channel * binning.pixels() + pixel, amount); });
  }
  sums.survey->include(survey);
}

__global__ __launch_bounds__(kThreads) void survey_times(const int64_t* times, int64_t count,
                                                         AtomicSurvey* total) {
  Survey survey;
#pragma unroll 4
  for (int64_t row = global_thread(); row < count; row += int64_t{gridDim.x} * kThreads) {
    const int64_t t = __ldcs(times + row);
    survey.times.include({t, t});
  }
  total->include(survey);
}

LaunchShape filling(const CudaScope& scope, int64_t rows) {
  return {std::min<int64_t>(ceil_div(rows, kThreads), 8 * scope.multiprocessors()), kThreads};
}

Survey download(const Device& device, const AtomicSurvey* on_gpu) {
  AtomicSurvey survey{};
  transfer(Device(), &survey, device, on_gpu, sizeof(survey));
  return survey.decoded();
}

TimeRange range_of(const Device& device, const int64_t* times, int64_t count) {
  const CudaScope scope(device);
  const auto survey = scratch<AtomicSurvey>(device, 1);
  zero_bytes(device, survey.get(), sizeof(AtomicSurvey));
  launch(scope, survey_times, filling(scope, count), times, count, survey.get());
  return download(device, survey.get()).times;
}

struct DivideCell {
  const int64_t* sums;
  Binning binning;
  float* voxels;

  __device__ void operator()(int64_t cell) const { voxels[cell] = binning.voxel(sums[cell]); }
};

class CudaGrid final : public Grid {
 public:
  CudaGrid(const Device& device, const Binning& binning)
      : device_(device),
        binning_(binning),
        cells_(binning.channels * binning.pixels()),
        memory_(scratch<int64_t>(device, cells_ + kSurveyWords)) {
    zero_bytes(device, memory_.get(), (cells_ + kSurveyWords) * int64_t{sizeof(int64_t)});
  }

  void add(const EventColumns& events) override {
    const CudaScope scope(device_);
    if (add_by_tiles(scope, binning_, events, sums())) return;
    launch(scope, scatter, filling(scope, events.count), binning_, events, sums());
  }

  Survey survey() override { return download(device_, sums().survey); }

  void write(void* output) override {
    if (binning_.counts)
      return transfer(device_, output, device_, memory_.get(), cells_ * int64_t{sizeof(int64_t)});
    cuda_for(CudaScope(device_), 0, cells_, DivideCell{memory_.get(), binning_, static_cast<float*>(output)});
  }

 private:
  static constexpr int64_t kSurveyWords = sizeof(AtomicSurvey) / sizeof(int64_t);

  GridSums sums() const {
    return {reinterpret_cast<unsigned long long*>(memory_.get()),
            reinterpret_cast<AtomicSurvey*>(memory_.get() + cells_)};
  }

  Device device_;
  Binning binning_;
  int64_t cells_;
  std::shared_ptr<int64_t> memory_;
};

std::unique_ptr<Grid> make_grid(const Device& device, const Binning& binning) {
  return std::make_unique<CudaGrid>(device, binning);
}

}  // namespace

GridKernels GridKernels::cuda() { return {make_grid, range_of}; }

}  // namespace isokern::detail
