#include "ops/dsp/jit_signals.hpp"
#include "ops/dsp/sweep/kernels.hpp"

namespace isokern::detail {
namespace {

void launch_sweep(const Device& device, const Sweep& sweep) {
  jit::Batch batch(device);
  if (sweep.kind == SweepKind::mix)
    expect_loop_fits(batch.context(), sweep.terms, "this number of partitions");
  if (sweep.kind == SweepKind::overlap_add)
    expect_loop_fits(batch.context(), std::min(sweep.terms, sweep.span / sweep.from.hop),
                     "an overlap this deep");
  const Divides divides = sweep.kind == SweepKind::overlap_add ? Divides::yes : Divides::no;
  const int64_t threads = batch.group_threads();
  const int64_t outputs = sweep.lines * sweep.width;
  const auto real = [&](std::string_view name, double number) {
    return part_dtype(sweep.dtype) == DType::float32 ? jit::Argument(name, static_cast<float>(number))
                                                     : jit::Argument(name, number);
  };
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
             real("inner", sweep.inner),
             real("outer", sweep.outer),
             {"outputs", outputs}});
  batch.submit();
}

}  // namespace

SweepKernels SweepKernels::jit() { return {launch_sweep}; }

}  // namespace isokern::detail
