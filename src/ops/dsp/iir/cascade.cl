// One sample through SECTIONS filters of ORDER, in the transposed direct form II. `real` may be a vector.

// For each section b[0] to b[ORDER], and then a[1] to a[ORDER].
PRIVATE(real, weights, SECTIONS * (2 * ORDER + 1));
PRIVATE(real, delays, SECTIONS* ORDER);

PORTABLE real filtered(real input) {
  real x = input;
  UNROLL
  for (u32 s = 0; s < SECTIONS; s++) {
    const real y = fma(weights[s * (2 * ORDER + 1)], x, delays[s * ORDER]);
    UNROLL
    for (u32 k = 1; k < ORDER; k++) {
      const real ahead = fma(weights[s * (2 * ORDER + 1) + k], x, delays[s * ORDER + k]);
      delays[s * ORDER + k - 1] = fnma(weights[s * (2 * ORDER + 1) + ORDER + k], y, ahead);
    }
    const real last = weights[s * (2 * ORDER + 1) + ORDER] * x;
    delays[s * ORDER + ORDER - 1] = fnma(weights[s * (2 * ORDER + 1) + 2 * ORDER], y, last);
    x = y;
  }
  return x;
}
