#include "isokern/detail/cuda_launch.cuh"
#include "ops/dsp/spoil/spoiler.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

template <class T>
__global__ void spoil_runs(dialect::Spoiler<T> spoiler) {
  spoiler.spoil_run(global_thread());
}

void launch_spoiling(const Device& device, const Spoiling& job) {
  visit_float(part_dtype(job.out.dtype), [&]<class T>(T) {
    const dialect::Spoiler<T> spoiler(job, tuning::dsp::kNonfiniteRunOutputs);
    launch(CudaScope(device), spoil_runs<T>,
           {ceil_div(runs_of(spoiler.shape), tuning::dsp::kNonfiniteThreads), tuning::dsp::kNonfiniteThreads},
           spoiler);
  });
}

}  // namespace

SpoilKernels SpoilKernels::cuda() { return {launch_spoiling}; }

}  // namespace isokern::detail
