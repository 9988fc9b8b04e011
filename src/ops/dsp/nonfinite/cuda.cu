#include "isokern/detail/cuda_launch.cuh"
#include "ops/dsp/nonfinite/terms.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

template <class T>
__global__ void add_nonfinite_runs(dialect::NonfiniteTerms<T> terms) {
  terms.add_run(global_thread());
}

void launch_nonfinite_terms(const Device& device, const NonfiniteJob& job) {
  visit_float(part_dtype(job.out.dtype), [&]<class T>(T) {
    const dialect::NonfiniteTerms<T> terms(job, tuning::dsp::kNonfiniteRunOutputs);
    launch(CudaScope(device), add_nonfinite_runs<T>,
           {ceil_div(runs_of(terms.shape), tuning::dsp::kNonfiniteThreads), tuning::dsp::kNonfiniteThreads},
           terms);
  });
}

}  // namespace

NonfiniteKernels NonfiniteKernels::cuda() { return {launch_nonfinite_terms}; }

}  // namespace isokern::detail
