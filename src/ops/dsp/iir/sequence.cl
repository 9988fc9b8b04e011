// A filter of any order, or with complex coefficients: one thread runs a line from its start to its end.
#if JIT
// clang-format off
#include "math/reals.cl"
#include "ops/dsp/iir/iir_shape.cl"
// clang-format on
#endif

PARAMETER(Iir, job);
// b[0] to b[order], and then a[0] to a[order].
BUFFER(real, coefficients);
BUFFER(real, signal);
// For each line order + 1, of which the last is 0.
BUFFER(real, states);
BUFFER(real, destination);

PORTABLE void real_step(u32 sample, u32 state) {
  const real x = signal[sample];
  const real y = fma(coefficients[0], x, states[state]);
  for (u32 k = 1; k <= job.order; k++)
    states[state + k - 1] =
        fnma(coefficients[job.order + 1 + k], y, fma(coefficients[k], x, states[state + k]));
  destination[sample] = y;
}

// One part of coefficient k times a number, plus a sum. `same` is that part of the number, and `turned` is
// that part of i times the number.
PORTABLE real with_product(u32 k, real same, real turned, real sum) {
  return fma(coefficients[2 * k + 1], turned, fma(coefficients[2 * k], same, sum));
}

PORTABLE void complex_step(u32 sample, u32 state) {
  const real x = signal[2 * sample];
  const real xi = signal[2 * sample + 1];
  const real y = with_product(0, x, -xi, states[2 * state]);
  const real yi = with_product(0, xi, x, states[2 * state + 1]);
  for (u32 k = 1; k <= job.order; k++) {
    const u32 place = 2 * (state + k);
    states[place - 2] = with_product(job.order + 1 + k, -y, yi, with_product(k, x, -xi, states[place]));
    states[place - 1] = with_product(job.order + 1 + k, -yi, -y, with_product(k, xi, x, states[place + 1]));
  }
  destination[2 * sample] = y;
  destination[2 * sample + 1] = yi;
}

PORTABLE void run_line(u32 line) {
  for (u32 sample = line * job.length; sample < (line + 1) * job.length; sample++) {
    if (job.is_complex != 0) {
      complex_step(sample, line * (job.order + 1));
    } else {
      real_step(sample, line * (job.order + 1));
    }
  }
}

#if JIT
void run_lines() {
  const u32 line = group_index * THREADS + thread_index;
  if (line < job.lines) run_line(line);
}
#endif
