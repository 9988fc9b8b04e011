#include "ops/dsp/jit_signals.hpp"
#include "ops/dsp/sweep/kernels.hpp"

namespace isokern::detail {
namespace {

void launch_sweep(const Device& device, const Sweep& sweep) {
  jit::Batch batch(device);
  if (sweep.kind == SweepKind::mix)
    expect_loop_fits(batch.context(), sweep.terms, "this number of partitions");
  const Divides divides = sweep.kind == SweepKind::overlap_add ? Divides::yes : Divides::no;
  const int64_t threads = batch.group_threads();
  const int64_t outputs = sweep.lines * sweep.width;
  batch.add({"ops/dsp/sweep/sweep.cl",
             "sweep",
             {{"THREADS", threads}, {"F64", is_f64_on(batch.context(), sweep.dtype, divides)}}},
            ceil_div(outputs, threads),
            {{"source", sweep.from.data},
             {"destination", sweep.to.data},
             {"weights", sweep.weights},
             jit::Argument::record("input", framing_of(sweep.from)),
             jit::Argument::record("output", framing_of(sweep.to)),
             jit::Argument::record("shape", sweep.shape()),
             {"outputs", outputs}});
  batch.submit();
}

}  // namespace

SweepKernels SweepKernels::jit() { return {launch_sweep}; }

}  // namespace isokern::detail
