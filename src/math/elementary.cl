// Exponentials and logarithms, within two units in the last place. No argument is a NaN. Nothing relies on
// the rounding error of a sum, which a WGSL compiler may simplify away.

PORTABLE real at_least(real x, real bound) { return select(bound, x, x > bound); }
PORTABLE real at_most(real x, real bound) { return select(bound, x, x < bound); }
PORTABLE real negated_if(real x, Condition condition) { return select(x, -x, condition); }

// exp(x) = power (1 + rest)
typedef struct {
  real power;
  real rest;
} Exponential;

#if F64
// Below any probability that counts, and still a normal number.
PORTABLE real tiny() { return literal(1.0e-305); }
PORTABLE real last_place() { return literal(1.0e-16); }

// For x from -708 to 709.
PORTABLE Exponential split_exponential(real x) {
  const real bias = literal(4503599627371519.0);
  const real biased = fma(x, literal(1.4426950408889634), bias);
  const real k = biased - bias;
  const real r = fnma(k, literal(1.9082149292705877e-10), fnma(k, literal(0.6931471803691238), x));
  Exponential parts;
  parts.power = power_of_two(biased);
  parts.rest = fma(r * r, exp_remainder(r), r);
  return parts;
}

PORTABLE Exponential exponential_parts(real x) { return split_exponential(at_least(x, literal(-708.0))); }
#else
PORTABLE real tiny() { return literal(1.0e-35); }
PORTABLE real last_place() { return literal(6.0e-8); }

// For x from -87 to 88.
PORTABLE Exponential split_exponential(real x) {
  Exponential parts;
  parts.power = power_of_two(fma(x, literal(1.44269502), literal(8388735.0)));
  const real k = binary_exponent(parts.power);
  const real r = fma(k, literal(2.12194442e-4), fnma(k, literal(0.693359375), x));
  parts.rest = fma(r * r, exp_remainder(r), r);
  return parts;
}

PORTABLE Exponential exponential_parts(real x) { return split_exponential(at_least(x, literal(-87.0))); }
#endif

PORTABLE real whole_of(Exponential parts) { return fma(parts.power, parts.rest, parts.power); }
PORTABLE real less_one(Exponential parts) { return fma(parts.power, parts.rest, parts.power - literal(1.0)); }

// These two never reach 0 or -1 by underflow; the caller keeps x from overflowing.
PORTABLE real exponential(real x) { return whole_of(exponential_parts(x)); }
PORTABLE real exp_minus_one(real x) { return less_one(exponential_parts(x)); }

// log(2^k (1 + f)), for f from sqrt(1/2) - 1 to sqrt(2) - 1.
PORTABLE real log_of_parts(real k, real f) {
  const real s = quotient(f, f + literal(2.0));
  const real square = s * s;
  return fma(k, literal(0.6931471805599453), fnma(s, fnma(square, log_remainder(square), f), f));
}

// Of a positive normal number.
PORTABLE real natural_log(real x) {
  return log_of_parts(binary_exponent(x), binary_significand(x) - literal(1.0));
}

// log(x), where `excess` is x - 1 with the digits that x has lost, if x is near 1.
PORTABLE real log_near_one(real x, real excess) {
  const real k = binary_exponent(x);
  return log_of_parts(k, select(binary_significand(x) - literal(1.0), excess, magnitude(k) < literal(0.5)));
}

PORTABLE real log_one_plus(real x) { return log_near_one(literal(1.0) + x, x); }

// log(1 + exp(x))
PORTABLE real softplus(real x) {
  return at_least(x, literal(0.0)) + log_one_plus(exponential(-magnitude(x)));
}
