#include "ops/dsp/iir/kernels.hpp"
#include "ops/dsp/jit_signals.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail::iir {
namespace {

int64_t groups_of(const Job& job, int64_t threads) {
  return ceil_div(int64_t{job.shape.lines} * job.shape.parts, threads);
}

void launch_blocks(const Device& device, const Job& job) {
  jit::Batch batch(device);
  const int64_t threads =
      std::min(threads_with_shared(batch, (tuning::iir::kJitTileSamples + 2) * sizeof(double)),
               tuning::iir::kJitThreads);
  batch.add({"ops/dsp/iir/blocks.cl",
             "run_blocks",
             {{"THREADS", threads},
              {"F64", is_f64_on(batch.context(), job.dtype, Divides::no)},
              {"SECTIONS", job.form.sections},
              {"ORDER", job.form.order},
              {"BLOCK", kBlock},
              {"TILE", tuning::iir::kJitTileSamples}}},
            groups_of(job, threads),
            {jit::Argument::record("job", job.shape),
             {"coefficients", job.table},
             {"signal", job.input},
             {"starts", job.starts},
             {"destination", job.output},
             {"ends", job.ends}});
  batch.submit();
}

void launch_carry(const Device& device, const Job& job) {
  jit::Batch batch(device);
  const int64_t threads = batch.group_threads(tuning::iir::kJitThreads);
  batch.add({"ops/dsp/iir/carry.cl",
             "carry_groups",
             {{"THREADS", threads},
              {"F64", is_f64_on(batch.context(), job.dtype, Divides::no)},
              {"STATES", job.form.states()},
              {"RADIX", kRadix}}},
            groups_of(job, threads),
            {jit::Argument::record("job", job.shape),
             {"power", job.table},
             {"items", job.input},
             {"starts", job.starts},
             {"destination", job.output}});
  batch.submit();
}

void launch_lines(const Device& device, const Job& job) {
  jit::Batch batch(device);
  expect_loop_fits(batch.context(), int64_t{job.shape.length} * (job.shape.order + 1),
                   "a filter of this order");
  const int64_t threads = batch.group_threads(tuning::iir::kJitThreads);
  batch.add({"ops/dsp/iir/sequence.cl",
             "run_lines",
             {{"THREADS", threads}, {"F64", is_f64_on(batch.context(), job.dtype, Divides::no)}}},
            groups_of(job, threads),
            {jit::Argument::record("job", job.shape),
             {"coefficients", job.table},
             {"signal", job.input},
             {"states", job.ends},
             {"destination", job.output}});
  batch.submit();
}

}  // namespace

Kernels Kernels::jit() { return {launch_blocks, launch_carry, launch_lines}; }

}  // namespace isokern::detail::iir
