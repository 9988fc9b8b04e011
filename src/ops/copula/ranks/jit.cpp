#include <cmath>

#include "backends/jit/batch.hpp"
#include "ops/copula/ranks/kernels.hpp"

namespace isokern::detail {
namespace {

void launch_step(const Device& device, const RankStep& step) {
  jit::Batch batch(device);
  const int64_t threads = batch.group_threads();
  batch.add({"ops/copula/ranks/steps.cl", "rank_step", {{"THREADS", threads}, {"F64", 1}}},
            ceil_div(step.shape.items, threads),
            {{"sorted", step.sorted},
             {"destination", step.destination},
             {"order", step.order},
             {"next_order", step.next_order},
             {"flags", step.flags},
             {"highs", step.highs},
             {"counts", step.counts},
             jit::Argument::record("shape", step.shape),
             {"not_a_number", double{NAN}}});
  batch.submit();
}

}  // namespace

RankKernels RankKernels::jit() { return gpu_ranks_with(launch_step); }

}  // namespace isokern::detail
