#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

#include "math/reals.hpp"
#include "ops/copula/families/constants.hpp"
#include "support/devices.hpp"

namespace isokern::detail::dialect {
namespace {

struct Functions : ScalarReals<double> {
#define F64 1
#include "ops/copula/families/all.cl"
#undef F64

  double value_of(const std::string& name, double nu, double x) {
    const double tail = x > 0.5 ? x - 1 : x;
    if (name == "norm_quantile") return normal_quantile(tail);
    if (name == "norm_cdf") return probability_of(normal_tail(x));
    PairConstants student = pair_constants(copula::Family::student, std::array{0.0, nu}, 0);
    constants = student.values.data();
    if (name == "t_quantile") return std::sqrt(nu) * student_score(0, tail);
    return probability_of(student_tail(STUDENT_TABLES, nu * log_of_square(x, nu), x < 0));
  }
};

TEST(SpecialFunctions, MeetTheReference) {
  ISOKERN_NEEDS_DATA();
  std::ifstream file(testing::data_folder() / "reference/copula/special.csv");
  std::string line;
  std::getline(file, line);
  int rows = 0;
  for (; std::getline(file, line); ++rows) {
    std::ranges::replace(line, ',', ' ');
    std::string name;
    double nu = 0, x = 0, wanted = 0;
    std::istringstream(line) >> name >> nu >> x >> wanted;
    EXPECT_NEAR(Functions().value_of(name, nu, x), wanted, 1e-12 * std::abs(wanted)) << line;
  }
  EXPECT_GT(rows, 500);
}

TEST(SpecialFunctions, StudentsQuantileKeepsItsDigitsAtTheCentre) {
  EXPECT_NEAR(Functions().value_of("t_quantile", 4, 0.5 + 1e-9), 2.66666659124818e-9, 1e-22);
}

TEST(SpecialFunctions, StudentsFarTailsMeetTheClosedFormOfTwoDegrees) {
  for (int digits = 1; digits <= 300; ++digits) {
    const double p = std::pow(10.0, -digits);
    const double t = (2 * p - 1) / std::sqrt(2 * p * (1 - p));
    EXPECT_NEAR(Functions().value_of("t_quantile", 2, p) / t, 1, 1e-12) << p;
    EXPECT_NEAR(Functions().value_of("t_cdf", 2, t) / p, 1, 2e-12) << p;
  }
}

TEST(SpecialFunctions, ExponentialsAndLogarithmsAreWithinTwoUnits) {
  Functions ours{};
  const auto expect_near = [](double got, long double wanted) {
    EXPECT_LE(std::abs(got - wanted), 0x1p-51 * std::abs(wanted)) << got;
  };
  for (int step = -3000; step < 940; ++step) {
    const double size = std::exp2(step / 100.0);
    for (const double x : {size, -size}) {
      expect_near(ours.exponential(x), std::exp(static_cast<long double>(x)));
      expect_near(ours.exp_minus_one(x), std::expm1(static_cast<long double>(x)));
      expect_near(ours.natural_log(std::exp(x)), std::log(static_cast<long double>(std::exp(x))));
      if (x > -1) expect_near(ours.log_one_plus(x), std::log1p(static_cast<long double>(x)));
    }
  }
}

}  // namespace
}  // namespace isokern::detail::dialect
