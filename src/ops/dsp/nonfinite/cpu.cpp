#include <algorithm>

#include "isokern/detail/threads.hpp"
#include "ops/dsp/nonfinite/terms.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

void add_terms_with_threads(const Device& device, const NonfiniteJob& job) {
  // Each run looks through the marks of a filter's length, so long filters get long runs.
  const int64_t run = std::max(tuning::dsp::kNonfiniteRunOutputs, job.taps.length / (4 * GRANULE));
  visit_float(part_dtype(job.out.dtype), [&]<class T>(T) {
    dialect::NonfiniteTerms<T> terms(job, run);
    if (!terms.has_terms()) terms.shape.span = terms.may_have_due() ? terms.shape.due : 0;
    if (terms.shape.span == 0) return;
    for_each_part(device, runs_of(terms.shape), ceil_div(tuning::dsp::kNonfiniteGrainOutputs, run),
                  [&](int64_t first, int64_t end) {
                    for (int64_t index = first; index < end; ++index) terms.add_run(index);
                  });
  });
}

}  // namespace

NonfiniteKernels NonfiniteKernels::cpu() { return {add_terms_with_threads}; }

}  // namespace isokern::detail
