#include "ops/dsp/fir/kernels.hpp"
#include "ops/dsp/jit_signals.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

void launch_filter(const Device& device, const FirJob& job) {
  jit::Batch batch(device);
  expect_loop_fits(batch.context(), std::min(job.taps.length / job.up, job.signal.length) * job.taps.parts(),
                   "a direct filter this long");
  const int64_t threads =
      std::min<int64_t>(threads_with_shared(batch, 20 * sizeof(double)), tuning::fir::kGroupThreads);
  const int64_t tile = threads * tuning::fir::kOutputsPerThread;
  const bool tiles = job.suits_tiles(tile);
  const int64_t planes = job.rows * job.out.parts();
  batch.add({"ops/dsp/fir/fir.cl",
             tiles ? "filter_tiles" : "filter_each",
             {{"THREADS", threads},
              {"F64", is_f64_on(batch.context(), job.out.dtype, Divides::no)},
              {"PER_THREAD", tuning::fir::kOutputsPerThread},
              {"SEGMENT", std::max<int64_t>(2 * threads, 16)}}},
            tiles ? planes * ceil_div(job.out.length, tile) : ceil_div(planes * job.out.length, threads),
            {{"signal", job.signal.length > 0 ? job.signal.data : nullptr},
             {"taps", job.taps.data},
             {"destination", job.out.data},
             jit::Argument::record("fir", job.shape()),
             {"outputs", planes * job.out.length}});
  batch.submit();
}

}  // namespace

FirKernels FirKernels::jit() { return {launch_filter}; }

}  // namespace isokern::detail
