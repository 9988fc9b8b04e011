// The TimeSearch of kernels.hpp. A thread looks for one limit, and checks ROWS times.
#include "math/wide.cl"

BUFFER(u64, times);
PARAMETER(u32, count);
BUFFER(u64, limits);
PARAMETER(u32, limit_count);
BUFFER(atomic_u32, results);

bool is_before(u64 a, u64 b) { return less64(a ^ make64(0, SIGN), b ^ make64(0, SIGN)); }

void search_times() {
  const u32 limit = group_index * THREADS + thread_index;
  if (limit < limit_count) {
    u32 low = 0;
    u32 high = count;
    while (low < high) {
      const u32 middle = (low + high) / 2;
      const bool is_past = is_before(limits[limit], times[middle]);
      low = select(middle + 1, low, is_past);
      high = select(high, middle, is_past);
    }
    atomic_put(&results[limit], low);
  }
#pragma unroll
  for (u32 k = 0; k < ROWS; k++) {
    const u32 row = (group_index * ROWS + k) * THREADS + thread_index + 1;
    if (row < count && is_before(times[row], times[row - 1])) atomic_max(&results[limit_count], count - row);
  }
}
