// The TimeSearch of kernels.hpp. A thread looks for one limit, and checks ROWS times.
#include "math/wide.cl"

BUFFER(u64, times);
PARAMETER(u32, count);
BUFFER(u64, limits);
PARAMETER(u32, limit_count);
PARAMETER(u32, counts_from_first);
BUFFER(atomic_u32, results);

void search_times() {
  const u32 limit = group_index * THREADS + thread_index;
  if (limit < limit_count) {
    const u64 sought = add64(select(widen(0), times[0], counts_from_first != 0), limits[limit]);
    u32 low = 0;
    u32 high = count;
    while (low < high) {
      const u32 middle = (low + high) / 2;
      const bool is_past = signed_less64(sought, times[middle]);
      low = select(middle + 1, low, is_past);
      high = select(high, middle, is_past);
    }
    atomic_put(&results[limit], low);
  }
  if (limit == 0) {
    const u64 first = times[0];
    const u64 last = times[count - 1];
    atomic_put(&results[limit_count + 1], first.x);
    atomic_put(&results[limit_count + 2], first.y);
    atomic_put(&results[limit_count + 3], last.x);
    atomic_put(&results[limit_count + 4], last.y);
  }
#pragma unroll
  for (u32 k = 0; k < ROWS; k++) {
    const u32 row = (group_index * ROWS + k) * THREADS + thread_index + 1;
    if (row < count && signed_less64(times[row], times[row - 1]))
      atomic_max(&results[limit_count], count - row);
  }
}
