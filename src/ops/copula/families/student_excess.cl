// Reads the tables of student_table.hpp through constant_at.

// In two chains, which run side by side.
PORTABLE real student_polynomial(u32 first, real y) {
  const real square = y * y;
  real odd = constant_at(first);
  real even = constant_at(first + 1);
  for (u32 k = 2; k < STUDENT_TERMS; k += 2) {
    odd = fma(odd, square, constant_at(first + k));
    even = fma(even, square, constant_at(first + k + 1));
  }
  return fma(odd, y, even);
}

// Runs from 1 to -1 as the square goes from `low` to `high`.
PORTABLE real student_variable(real square, real low, real high, real pole) {
  const real stretch = literal(2.0) * (high + pole) / (high - low);
  return fnma(stretch, (square - low) / (square + pole), literal(1.0));
}

// A normal quantile z and a Student quantile t of one probability are tied by S = sqrt(nu log(1 + t^2 / nu)),
// which is within a fifth of |z|. This is S / |z| - 1 from z^2, or |z| / S - 1 from S^2.
PORTABLE real student_excess(u32 direction, real square) {
  const real border = literal(STUDENT_NEAR);
  real excess =
      student_polynomial(direction, student_variable(square, literal(0.0), border, literal(NEAR_POLE)));
  const Condition is_far = square > border;
  if (any_lane(is_far)) {
    const real y = student_variable(square, border, literal(STUDENT_FAR), literal(FAR_POLE));
    excess = select(excess, student_polynomial(direction + STUDENT_TERMS, y), is_far);
  }
  return excess;
}
