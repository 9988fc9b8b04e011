#include "isokern/detail/cuda_launch.cuh"
#include "ops/dsp/sweep/kernels.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace dialect {
namespace {

#include "ops/dsp/sweep/sweeper.inc"

template <class T>
__global__ void sweep_outputs(Sweeper<T> sweeper, u32 outputs) {
  if (global_thread() < outputs) sweeper.sweep_index(global_thread());
}

void launch_sweep(const Device& device, const Sweep& sweep) {
  const int64_t outputs = sweep.lines * sweep.width;
  visit_float(part_dtype(sweep.dtype), [&]<class T>(T) {
    launch(CudaScope(device), sweep_outputs<T>,
           {ceil_div(outputs, tuning::dsp::kSweepThreads), tuning::dsp::kSweepThreads}, Sweeper<T>(sweep),
           static_cast<u32>(outputs));
  });
}

}  // namespace
}  // namespace dialect

SweepKernels SweepKernels::cuda() { return {dialect::launch_sweep}; }

}  // namespace isokern::detail
