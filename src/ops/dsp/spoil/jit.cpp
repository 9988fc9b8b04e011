#include "ops/dsp/jit_signals.hpp"
#include "ops/dsp/spoil/kernels.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

void launch_spoiling(const Device& device, const Spoiling& job) {
  jit::Batch batch(device);
  const int64_t threads = batch.group_threads();
  const dialect::SpoilShape shape = job.shape(tuning::dsp::kNonfiniteRunOutputs);
  batch.add({"ops/dsp/spoil/spoil.cl",
             "spoil",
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

SpoilKernels SpoilKernels::jit() { return {launch_spoiling}; }

}  // namespace isokern::detail
