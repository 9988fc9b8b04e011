#include "isokern/atomic.hpp"
#include "isokern/parallel_for.hpp"
#include "ops/events/windows/kernels.hpp"

namespace isokern::detail {
namespace {

struct FindLimit {
  TimeSearch search;

  ISOKERN_FUNCTION void operator()(int64_t limit) const {
    const auto first = static_cast<uint64_t>(search.times[0]);
    const auto sought = static_cast<int64_t>((search.counts_from_first ? first : 0) + search.limits[limit]);
    int64_t low = 0;
    for (int64_t high = search.count; low < high;) {
      const int64_t middle = (low + high) / 2;
      if (search.times[middle] <= sought) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    search.results[limit] = static_cast<uint32_t>(low);
    if (limit > 0) return;
    const auto last = static_cast<uint64_t>(search.times[search.count - 1]);
    uint32_t* words = search.results + search.limit_count + 1;
    words[0] = static_cast<uint32_t>(first);
    words[1] = static_cast<uint32_t>(first >> 32);
    words[2] = static_cast<uint32_t>(last);
    words[3] = static_cast<uint32_t>(last >> 32);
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
