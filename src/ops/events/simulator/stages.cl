// Runs one stage of pixel.cl for each index.
#include "math/decay.cl"
#include "math/logarithm.cl"
#include "math/philox.cl"
#include "ops/events/simulator/pixel.cl"

PARAMETER(u32, indices);

void run_stage() {
  const u32 index = group_index * THREADS + thread_index;
  if (index >= indices) return;
#if MEASURE
  measure(index);
#elif SETTLE
  settle(index);
#elif EXPOSE
  expose(index);
#elif COUNT_DIGITS
  count_digits(index);
#elif MOVE_BY_DIGIT
  move_by_digit(index);
#else
  unpack(index);
#endif
}
