#include "math/roots.hpp"

#include <array>
#include <cmath>
#include <numbers>

namespace isokern::detail {
namespace {

constexpr int kTerms = 20;

/// The coefficients of the Taylor series of the cosine (even) and the sine (odd).
constexpr std::array<double, kTerms> kSeries = [] {
  std::array<double, kTerms> series{1};
  double factorial = 1;
  for (int k = 1; k < kTerms; ++k) {
    factorial *= k;
    series.at(k) = (k % 4 < 2 ? 1 : -1) / factorial;
  }
  return series;
}();

/// At `quarters` right angles and `high + low` more, which is within a half of one.
UnitPoint point_at(int64_t quarters, double high, double low) {
  constexpr double kRightAngle = std::numbers::pi / 2;
  constexpr double kRestOfRightAngle = 6.123233995736766e-17;
  const double x = high * kRightAngle;
  const double rest = std::fma(high, kRightAngle, -x) + (high * kRestOfRightAngle + low * kRightAngle);
  const double square = x * x;
  double even = 0;
  double odd = 0;
  for (int k = kTerms - 2; k >= 4; k -= 2) {
    even = even * square + kSeries[k];
    odd = odd * square + kSeries[k + 1];
  }
  const double leading = 1 - square / 2;
  const double lost = ((1 - leading) - square / 2) - std::fma(x, x, -square) / 2;
  const double cosine = leading + (lost + (square * square * even - x * rest));
  const double sine = x + (x * square * (odd * square + kSeries[3]) + rest * leading);
  switch (quarters & 3) {
    case 0: return {cosine, sine};
    case 1: return {0 - sine, cosine};
    case 2: return {0 - cosine, 0 - sine};
    default: return {sine, 0 - cosine};
  }
}

}  // namespace

UnitPoint point_at_fraction(int64_t part, int64_t whole) {
  const int64_t quarters = (8 * part + whole) / (2 * whole);
  const auto remainder = static_cast<double>(4 * part - quarters * whole);
  const auto divisor = static_cast<double>(whole);
  const double high = remainder / divisor;
  return point_at(quarters, high, std::fma(-high, divisor, remainder) / divisor);
}

UnitPoint point_at_half_turns(double x) {
  const double quarters = std::round(2 * x);
  return point_at(static_cast<int64_t>(quarters), 2 * x - quarters, 0);
}

}  // namespace isokern::detail
