#pragma once

#include <array>

// Quadrature and interpolation for the host, with the same bits on every machine.
namespace isokern::detail {

struct QuadratureNode {
  double place;
  double weight;
};

/// Gauss and Legendre's rule on the interval from 0 to 1.
const std::array<QuadratureNode, 32>& legendre_rule();

/// One of STUDENT_TERMS places, which fall from near 1 to near -1.
double chebyshev_node(int k);

/// The polynomial with these values at the nodes, highest power first.
void fit_polynomial(const double* values, double* coefficients);

}  // namespace isokern::detail
