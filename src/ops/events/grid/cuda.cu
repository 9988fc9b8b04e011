#include "isokern/detail/memory.hpp"
#include "ops/events/grid/cuda_sums.cuh"

namespace isokern::detail {
namespace {

constexpr int kThreads = 256;

__global__ __launch_bounds__(kThreads) void scatter(Binning binning, EventColumns events, GridSums sums) {
  Survey survey;
  for (int64_t row = global_thread(); row < events.count; row += int64_t{gridDim.x} * kThreads) {
    const Event event = Event::load(events, row);
    if (!event.admit(binning, events.first_index + row, survey)) continue;
    const int64_t pixel = int64_t{event.y} * binning.width + event.x;
    share_out(binning, binning.offset_of(event.t), event.p != 0,
              [&](int channel, int64_t amount) { sums.add(channel * binning.pixels() + pixel, amount); });
  }
  sums.survey->include(survey);
}

struct DivideCell {
  const int64_t* sums;
  double span;
  float* voxels;

  __device__ void operator()(int64_t cell) const {
    voxels[cell] = sums[cell] == 0 ? 0.0F : static_cast<float>(static_cast<double>(sums[cell]) / span);
  }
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
    const int64_t blocks = std::min<int64_t>(ceil_div(events.count, kThreads), 8 * scope.multiprocessors());
    launch(scope, scatter, {blocks, kThreads}, binning_, events, sums());
  }

  Survey survey() override {
    AtomicSurvey survey{};
    transfer(Device(), &survey, device_, sums().survey, sizeof(survey));
    return survey.decoded();
  }

  void write(void* output) override {
    if (binning_.counts)
      return transfer(device_, output, device_, memory_.get(), cells_ * int64_t{sizeof(int64_t)});
    cuda_for(CudaScope(device_), 0, cells_,
             DivideCell{memory_.get(), static_cast<double>(binning_.span), static_cast<float*>(output)});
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

GridKernels GridKernels::cuda() { return {make_grid}; }

}  // namespace isokern::detail
