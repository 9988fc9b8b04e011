#include "isokern/detail/cuda_launch.cuh"
#include "ops/events/simulator/kernels.hpp"

namespace isokern::detail {
namespace {

constexpr int kThreads = 128;

__global__ __launch_bounds__(kThreads) void run_stage(Stage stage, dialect::PixelModel model,
                                                      int64_t indices) {
  if (global_thread() < indices) model.run(stage, static_cast<uint32_t>(global_thread()));
}

void run_on_gpu(const Device& device, Stage stage, const dialect::PixelModel& model, int64_t indices) {
  launch(CudaScope(device), run_stage, {ceil_div(indices, kThreads), kThreads}, stage, model, indices);
}

}  // namespace

SimulatorKernels SimulatorKernels::cuda() { return {run_on_gpu}; }

}  // namespace isokern::detail
