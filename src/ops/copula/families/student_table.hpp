#pragma once

#include <array>

#include "ops/copula/families/constants.hpp"

namespace isokern::detail {

/// What the kernels need of Student's distribution, so that they take no iteration for an element.
struct StudentTable {
  /// The log density of the Student copula at the centre, without correlation.
  double log_scale;
  /// The polynomials of `student_excess`, highest power first.
  std::array<double, STUDENT_TABLE_SIZE> coefficients;
};

/// For nu from 2 on. It takes some microseconds.
StudentTable student_table(double nu);

}  // namespace isokern::detail
