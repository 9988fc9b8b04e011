#include <cmath>

#include "isokern/parallel_for.hpp"
#include "math/reals.hpp"
#include "ops/copula/ranks/kernels.hpp"

namespace isokern::detail {
namespace dialect {
namespace {

struct Stepper : ScalarReals<double> {
#include "ops/copula/ranks/steps.cl"

  ISOKERN_FUNCTION void operator()(int64_t item) const { Stepper(*this).step_at(item); }
};

}  // namespace
}  // namespace dialect

void step_in_loop(const Device& device, const RankStep& step) {
  parallel_for(Range(device, step.shape.items), dialect::Stepper{{},
                                                                 step.sorted,
                                                                 step.destination,
                                                                 step.order,
                                                                 step.next_order,
                                                                 step.flags,
                                                                 step.highs,
                                                                 step.counts,
                                                                 step.shape,
                                                                 NAN});
}

RankKernels RankKernels::cuda() { return gpu_ranks_with(step_in_loop); }

}  // namespace isokern::detail
