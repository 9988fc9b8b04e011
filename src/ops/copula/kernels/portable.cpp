#include "isokern/parallel_for.hpp"
#include "math/reals.hpp"
#include "ops/copula/kernels/kernels.hpp"

namespace isokern::detail {
namespace dialect {
namespace {

struct Drawer : ScalarReals<double> {
#include "ops/copula/kernels/draw.cl"

  ISOKERN_FUNCTION void operator()(int64_t index) const { Drawer(*this).draw_at(index); }
};

}  // namespace
}  // namespace dialect

void draw_in_loop(const Device& device, const DrawJob& job) {
  const auto word = [](uint64_t value) { return static_cast<uint32_t>(value); };
  parallel_for(Range(device, job.draws()), dialect::Drawer{{},
                                                           job.destination,
                                                           word(job.variables),
                                                           word(job.seed),
                                                           word(job.seed >> 32),
                                                           word(job.start),
                                                           word(job.start >> 32)});
}

}  // namespace isokern::detail
