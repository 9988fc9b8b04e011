#include "ops/dsp/jit_signals.hpp"
#include "ops/dsp/nonfinite/kernels.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

void launch_nonfinite_terms(const Device& device, const NonfiniteJob& job) {
  jit::Batch batch(device);
  const int64_t threads = batch.group_threads();
  const dialect::NonfiniteShape shape = job.shape(tuning::dsp::kNonfiniteRunOutputs);
  batch.add({"ops/dsp/nonfinite/terms.cl",
             "add_runs",
             {{"THREADS", threads}, {"F64", is_f64_on(batch.context(), job.out.dtype, Divides::no)}}},
            ceil_div(runs_of(shape), threads),
            {{"samples", job.signal.length > 0 ? job.signal.data : nullptr},
             {"sample_marks", job.signal_marking.table},
             {"taps", job.taps.data},
             {"tap_marks", job.tap_marking.table},
             {"sums", job.sums()},
             {"destination", job.destination()},
             jit::Argument::record("of_samples", job.of_samples()),
             jit::Argument::record("of_taps", job.of_taps()),
             jit::Argument::record("shape", shape)});
  batch.submit();
}

}  // namespace

NonfiniteKernels NonfiniteKernels::jit() { return {launch_nonfinite_terms}; }

}  // namespace isokern::detail
