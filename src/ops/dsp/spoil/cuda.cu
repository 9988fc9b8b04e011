#include "isokern/detail/cuda_launch.cuh"
#include "ops/dsp/spoil/spoiler.hpp"

namespace isokern::detail {
namespace {

template <class T>
__global__ void spoil_runs(dialect::Spoiler<T> spoiler) {
  spoiler.spoil_run(global_thread());
}

void launch_spoiling(const Device& device, const Spoiling& job) {
  constexpr int kThreads = 256;
  visit_float(part_dtype(job.out.dtype), [&]<class T>(T) {
    const dialect::Spoiler<T> spoiler(job, kSpoilRun);
    launch(CudaScope(device), spoil_runs<T>, {ceil_div(runs_of(spoiler.shape), kThreads), kThreads}, spoiler);
  });
}

}  // namespace

SpoilKernels SpoilKernels::cuda() { return {launch_spoiling}; }

}  // namespace isokern::detail
