#include <algorithm>

#include "backends/jit/batch.hpp"
#include "ops/events/windows/kernels.hpp"

namespace isokern::detail {
namespace {

void search_times(const Device& device, const TimeSearch& search) {
  constexpr int64_t kRows = 8;
  jit::Batch batch(device);
  const int64_t threads = batch.group_threads();
  batch.add({"ops/events/windows/search.cl", "search_times", {{"THREADS", threads}, {"ROWS", kRows}}},
            ceil_div(std::max(ceil_div(search.count, kRows), search.limit_count), threads),
            {{"times", search.times},
             {"count", search.count},
             {"limits", search.limits},
             {"limit_count", search.limit_count},
             {"counts_from_first", search.counts_from_first},
             {"results", search.results}});
  batch.submit();
}

}  // namespace

WindowKernels WindowKernels::jit() { return {search_times}; }

}  // namespace isokern::detail
