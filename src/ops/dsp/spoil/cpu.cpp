#include <algorithm>

#include "isokern/detail/threads.hpp"
#include "ops/dsp/spoil/spoiler.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

void spoil_with_threads(const Device& device, const Spoiling& job) {
  // Each run looks through the marks of a filter's length, so long filters get long runs.
  const int64_t run = std::max(tuning::dsp::kNonfiniteRunOutputs, job.taps.length / (4 * GRANULE));
  visit_float(part_dtype(job.out.dtype), [&]<class T>(T) {
    dialect::Spoiler<T> spoiler(job, run);
    if (!spoiler.has_terms()) spoiler.shape.span = spoiler.may_have_due() ? spoiler.shape.due : 0;
    if (spoiler.shape.span == 0) return;
    for_each_part(device, runs_of(spoiler.shape), ceil_div(tuning::dsp::kNonfiniteGrainOutputs, run),
                  [&](int64_t first, int64_t end) {
                    for (int64_t index = first; index < end; ++index) spoiler.spoil_run(index);
                  });
  });
}

}  // namespace

SpoilKernels SpoilKernels::cpu() { return {spoil_with_threads}; }

}  // namespace isokern::detail
