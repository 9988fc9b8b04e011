#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string_view>
#include <vector>

#include "isokern/math.hpp"
#include "ops/selftest/samples.hpp"

// The mathematical functions, each with its documented bound in ULP, and arguments to try them on.
// clang-format off
#define ISOKERN_UNARY_FUNCTIONS(X)                                                                       \
  X(exp, 1) X(exp2, 1) X(expm1, 1) X(log, 1) X(log2, 1) X(log10, 1) X(log1p, 1) X(sin, 1) X(cos, 1)      \
  X(tan, 2) X(asin, 2) X(acos, 2) X(atan, 2) X(sinh, 2) X(cosh, 2) X(tanh, 2) X(asinh, 2) X(acosh, 2)    \
  X(atanh, 2) X(cbrt, 2) X(rsqrt, 2) X(erf, 2)                                                           \
  X(erfc, 4) X(erfinv, 4) X(ndtr, 4) X(ndtri, 4) X(expit, 4) X(lgamma, 4)
#define ISOKERN_BINARY_FUNCTIONS(X)                                                                      \
  X(pow, 2) X(atan2, 2) X(hypot, 2) X(logaddexp, 2) X(fmod, 0) X(remainder, 0) X(floor_divide, 0)
// clang-format on

namespace isokern::testing {

/// Whether the function's bound is in last places of max(1, |result|), since its terms cancel near its zeros.
inline bool is_bounded_at_one(std::string_view name) { return name == "lgamma" || name == "logaddexp"; }

/// Each number with both signs, and so many neighbours on each side.
template <class T>
std::vector<T> around(const std::vector<double>& centres, int neighbours) {
  std::vector<T> values;
  for (const double centre : centres) {
    T x = static_cast<T>(std::min<double>(centre, std::numeric_limits<T>::max()));
    for (int k = 0; k < neighbours; ++k) x = std::nextafter(x, T(0));
    for (int k = 0; k <= 2 * neighbours; ++k, x = std::nextafter(x, std::numeric_limits<T>::infinity())) {
      values.insert(values.end(), {x, -x});
    }
  }
  return values;
}

/// Those for which C has rules, and the ends of the range.
template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values =
      around<T>({0, Limits::min(), 0.5, 1, 2, 3, 1 / Limits::epsilon(), Limits::max()}, 1);
  values.push_back(Limits::quiet_NaN());
  return values;
}

template <class T>
std::vector<T> hard_cases() {
  using Limits = std::numeric_limits<T>;
  // Where a function changes its method.
  std::vector<double> centres{0.25,
                              0.625,
                              0.75,
                              1.5,
                              1.5625,
                              4,
                              6,
                              10.1,
                              14.2,
                              20,
                              27.3,
                              38.6,
                              0x1p17,
                              0x1p25,
                              0x1p40,
                              0x1p54,
                              std::numbers::sqrt2,
                              std::numbers::sqrt2 / 2,
                              0.99903403,
                              4.83e-4};
  // The numbers that lie nearest to multiples of pi / 2.
  centres.insert(centres.end(), {252.89820861816406, 0x1.F37C8Ap95, 45.553093477052, 0x1.6AC5B262CA1FFp849});
  // The tangent is the reciprocal of a number that rounds badly.
  centres.push_back(28691.38);
  for (int k = 1; k <= 32; ++k) {
    centres.insert(centres.end(),
                   {k * std::numbers::pi / 4, k * std::numbers::ln2 / 2, static_cast<double>(k)});
  }
  // Where exponentials overflow, become subnormal and vanish.
  for (const int end : {Limits::max_exponent, -Limits::min_exponent, Limits::digits - Limits::min_exponent}) {
    for (int k = end - 3; k <= end + 2; ++k) centres.insert(centres.end(), {1.0 * k, k * std::numbers::ln2});
  }
  std::vector<T> values = around<T>(centres, 1);
  for (const T x : special_values<T>()) values.push_back(x);
  return values;
}

/// A mixture of any bits at all, moderate sizes, and numbers near whole ones.
template <class T>
std::vector<T> sample_arguments(int64_t count, uint64_t seed) {
  std::vector<T> values;
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t bits = detail::random_bits(seed, i);
    const auto pick = [&](int choices) {
      return static_cast<int>(detail::random_bits(seed + 1, i) % choices);
    };
    const double unit = std::ldexp(static_cast<double>(static_cast<int64_t>(bits)), -63);
    const double kinds[] = {detail::bit_cast<T>(static_cast<detail::BitsOf<T>>(bits)),
                            unit,
                            std::ldexp(unit, pick(11)),
                            std::ldexp(unit, pick(4)),
                            std::ldexp(unit, pick(80) - 35),
                            1 + std::ldexp(unit, -pick(30)),
                            pick(61) - 30 + std::ldexp(unit, -pick(50))};
    values.push_back(static_cast<T>(kinds[i % std::size(kinds)]));
  }
  return values;
}

template <class T>
struct Pairs {
  std::vector<T> x;
  std::vector<T> y;
};

/// All pairs of special values, and `count` others.
template <class T>
Pairs<T> sample_pairs(int64_t count) {
  Pairs<T> pairs{sample_arguments<T>(count, 3), sample_arguments<T>(count, 5)};
  std::ranges::rotate(pairs.y, pairs.y.begin() + 1);
  const double reach = -std::log(std::numeric_limits<T>::denorm_min());
  for (int64_t i = 0; i < count; i += 2) {
    // Powers all over the range, and numbers of like size.
    const double share = static_cast<double>(detail::random_bits(7, i) >> 11) * 0x1p-52 - 1;
    const double x = pairs.x[i];
    pairs.y[i] = static_cast<T>(i % 4 == 0 ? share * reach / std::log(std::abs(x)) : share * x);
  }
  for (const T x : special_values<T>()) {
    for (const T y : special_values<T>()) {
      pairs.x.push_back(x);
      pairs.y.push_back(y);
    }
  }
  return pairs;
}

}  // namespace isokern::testing
