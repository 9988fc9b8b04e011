#include "ops/copula/families/student_table.hpp"

#include <numbers>
#include <utility>

#include "math/cpu_targets.hpp"
#include "ops/copula/families/host_math.hpp"
#include "ops/copula/families/nodes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/copula/families/student_table.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "math/reals-inl.hpp"

// With a = s^2 / nu, the probability beyond S is proportional to the integral from S on of
// exp(-s^2 / 2) sqrt(a / (1 - exp(-a))), which is smooth for every nu and needs no gamma function.
HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

constexpr int kNodes = 2 * STUDENT_TERMS;

struct TableMaker : VectorReals<double> {
  // clang-format off
#define F64 1
#include "math/approximations.cl"
#include "math/elementary.cl"
#include "math/tails.cl"
#undef F64
#include "ops/copula/families/student_excess.cl"
  // clang-format on

  StudentTable table{};

  HWY_INLINE real constant_at(u32 place) const { return literal(table.coefficients[place]); }

  HWY_INLINE real integral_beyond(real square, double nu) {
    const real s = sqrt(square);
    // There the integrand has fallen by exp(-39).
    const real reach = literal(78) / (sqrt(square + literal(78)) + s);
    real sum = literal(0);
    for (const auto& [place, weight] : legendre_rule()) {
      const real x = reach * literal(place);
      const real a = (s + x) * (s + x) * literal(1 / nu);
      const real fall = exponential(-x * fma(literal(0.5), x, s));
      sum = fma(literal(weight) * fall, sqrt(-a / exp_minus_one(-a)), sum);
    }
    return sum * reach * exponential(literal(-0.5) * square);
  }

  void interpolate(u32 direction, const double* values) {
    for (const int piece : {0, STUDENT_TERMS})
      fit_polynomial(values + piece, &table.coefficients[direction + piece]);
  }

  void make(double nu) {
    // The last is for the whole half of the distribution.
    std::array<double, kNodes + 1> squares{};
    for (int k = 0; k < STUDENT_TERMS; ++k) {
      squares[k] = square_at(k, 0, STUDENT_NEAR, NEAR_POLE);
      squares[STUDENT_TERMS + k] = square_at(k, STUDENT_NEAR, STUDENT_FAR, FAR_POLE);
    }
    std::array<double, kNodes + 1> values{};
    for (int k = 0; k <= kNodes; k += kCount)
      store(integral_beyond(load(&squares[k], kNodes + 1 - k), nu), &values[k], kNodes + 1 - k);
    const double half = values[kNodes];
    table.log_scale = HostMath().natural_log(2 * half * half / std::numbers::pi);

    for (int k = 0; k < kNodes; k += kCount) {
      const real z = normal_quantile(load(&values[k], kNodes - k) / literal(2 * half));
      const real s = sqrt(load(&squares[k], kNodes - k));
      store((magnitude(z) - s) / s, &values[k], kNodes - k);
    }
    interpolate(TO_NORMAL, values.data());

    // The way back is the fixed point of S = z / (1 + excess(S)). Each turn gains more than a digit.
    for (int k = 0; k < kNodes; k += kCount) {
      const real square = load(&squares[k], kNodes - k);
      real back = literal(0);
      for (int turn = 0; turn < 14; ++turn) {
        const real ratio = literal(1) + back;
        const real excess = student_excess(TO_NORMAL, square * ratio * ratio);
        back = -excess / (literal(1) + excess);
      }
      store(back, &values[k], kNodes - k);
    }
    interpolate(TO_STUDENT, values.data());
  }

  /// The inverse of student_variable, at a node.
  static double square_at(int node, double low, double high, double pole) {
    const double share = (1 - chebyshev_node(node)) * (high - low) / (2 * (high + pole));
    return (low + share * pole) / (1 - share);
  }
};

StudentTable make_table(double nu) {
  TableMaker maker;
  maker.make(nu);
  return maker.table;
}

}  // namespace
}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {
namespace {

HWY_EXPORT(make_table);

}  // namespace

StudentTable student_table(double nu) { return HWY_DYNAMIC_DISPATCH(make_table)(nu); }

}  // namespace isokern::detail
#endif
