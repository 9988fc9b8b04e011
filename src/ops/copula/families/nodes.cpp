#include "ops/copula/families/nodes.hpp"

#include <algorithm>
#include <utility>

#include "math/roots.hpp"
#include "ops/copula/families/constants.hpp"

namespace isokern::detail {
namespace {

constexpr int kTerms = STUDENT_TERMS;
using Row = std::array<double, kTerms>;

/// The root of the Legendre polynomial that lies near `x`, by Newton's method.
QuadratureNode legendre_node(int degree, double x) {
  double slope = 0;
  for (int turn = 0; turn < 8; ++turn) {
    double value = x;
    double lower = 1;
    for (int n = 2; n <= degree; ++n)
      lower = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * lower) / n);
    slope = degree * (lower - x * value) / ((1 - x) * (1 + x));
    x -= value / slope;
  }
  return {(1 - x) / 2, 1 / ((1 - x) * (1 + x) * slope * slope)};
}

struct Chebyshev {
  std::array<Row, kTerms> at_node{};  ///< The value of each polynomial.
  std::array<Row, kTerms> powers{};   ///< Of each polynomial, highest first.

  Chebyshev() {
    for (int node = 0; node < kTerms; ++node) {
      for (int degree = 0; degree < kTerms; ++degree)
        at_node[node][degree] = point_at_fraction(degree * (2 * node + 1), 4 * kTerms).cosine;
    }
    powers[0][kTerms - 1] = powers[1][kTerms - 2] = 1;
    for (int degree = 2; degree < kTerms; ++degree) {
      for (int k = 0; k < kTerms; ++k)
        powers[degree][k] = (k + 1 < kTerms ? 2 * powers[degree - 1][k + 1] : 0) - powers[degree - 2][k];
    }
  }
};

const Chebyshev& chebyshev() {
  static const Chebyshev tables;
  return tables;
}

Row combination(const std::array<Row, kTerms>& rows, const double* weights) {
  Row sum{};
  for (int row = kTerms - 1; row >= 0; --row) {
    for (int k = 0; k < kTerms; ++k) sum[k] += weights[row] * rows[row][k];
  }
  return sum;
}

}  // namespace

const std::array<QuadratureNode, 32>& legendre_rule() {
  static const auto rule = [] {
    constexpr int kDegree = 32;
    std::array<QuadratureNode, kDegree> nodes{};
    for (int k = 0; k < kDegree; ++k)
      nodes[k] = legendre_node(kDegree, point_at_fraction(4 * k + 3, 8 * kDegree + 4).cosine);
    return nodes;
  }();
  return rule;
}

double chebyshev_node(int k) { return chebyshev().at_node[k][1]; }

void fit_polynomial(const double* values, double* coefficients) {
  // The series falls off fast enough that its powers do not cancel.
  Row series = combination(chebyshev().at_node, values);
  for (int degree = 0; degree < kTerms; ++degree) series[degree] /= degree == 0 ? kTerms : kTerms / 2;
  std::ranges::copy(combination(chebyshev().powers, series.data()), coefficients);
}

}  // namespace isokern::detail
