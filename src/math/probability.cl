// Whether a number is NaN or outside [0, 1]. Rounding may carry a probability a little past an end, so 2^-16
// is allowed: 128 steps of float32.
PORTABLE Condition is_no_probability(real p) {
  return is_nan(p) || magnitude(p - literal(0.5)) > literal(0.5000152587890625);
}
