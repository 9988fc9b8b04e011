#include "isokern/atomic.hpp"
#include "isokern/parallel_for.hpp"
#include "ops/events/windows/kernels.hpp"

namespace isokern::detail {
namespace {

struct FindLimit {
  TimeSearch search;

  ISOKERN_FUNCTION void operator()(int64_t limit) const {
    int64_t low = 0;
    for (int64_t high = search.count; low < high;) {
      const int64_t middle = (low + high) / 2;
      if (search.times[middle] <= search.limits[limit]) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    search.results[limit] = static_cast<uint32_t>(low);
  }
};

struct FindFall {
  TimeSearch search;

  ISOKERN_FUNCTION void operator()(int64_t row) const {
    if (search.times[row] < search.times[row - 1])
      atomic_max(search.results + search.limit_count, static_cast<uint32_t>(search.count - row));
  }
};

void search_times(const Device& device, const TimeSearch& search) {
  parallel_for(Range(device, search.limit_count), FindLimit{search});
  parallel_for(Range(device, 1, search.count), FindFall{search});
}

}  // namespace

WindowKernels WindowKernels::cpu() { return {search_times}; }

}  // namespace isokern::detail
