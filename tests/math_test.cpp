#include <fmt/format.h>
#include <gtest/gtest.h>
#include <mpfr.h>

#include <cstdlib>
#include <map>
#include <string>

#include "support/functions.hpp"

namespace isokern::testing {
namespace {

constexpr mpfr_rnd_t kNearest = MPFR_RNDN;

class Precise {
 public:
  explicit Precise(double value = 0) {
    mpfr_init2(number_, 128);
    mpfr_set_d(number_, value, kNearest);
  }
  Precise(const Precise&) = delete;
  ~Precise() { mpfr_clear(number_); }

  mpfr_ptr operator*() { return number_; }
  long double value() const { return mpfr_get_ld(number_, kNearest); }

 private:
  mpfr_t number_;
};

template <auto kFunction>
long double of_mpfr(double x, double y) {
  Precise result;
  if constexpr (std::is_invocable_v<decltype(kFunction), mpfr_ptr, mpfr_ptr, mpfr_rnd_t>) {
    kFunction(*result, *Precise(x), kNearest);
  } else {
    kFunction(*result, *Precise(x), *Precise(y), kNearest);
  }
  return result.value();
}

int precise_ndtr(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  mpfr_sqrt_ui(result, 2, rounding);
  mpfr_div(result, x, result, rounding);
  mpfr_neg(result, result, rounding);
  mpfr_erfc(result, result, rounding);
  return mpfr_div_ui(result, result, 2, rounding);
}

int precise_lgamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, x, rounding);
}

/// MPFR lacks the inverses. One step of Newton's method from ours shows how far off that is.
template <auto kForward>
long double corrected(double z, double wanted, long double slope) {
  Precise miss;
  kForward(*miss, *Precise(z), kNearest);
  mpfr_sub_d(*miss, *miss, wanted, kNearest);
  return z - miss.value() / slope;
}

long double true_erfinv(double y, double /*unused*/) {
  // At 0, at the ends and beyond them, atanh has the same values.
  if (!(std::abs(y) < 1) || y == 0) return std::atanh(y);
  const long double z = erfinv(y);
  return corrected<mpfr_erf>(z, y, 2 * std::numbers::inv_sqrtpi * std::exp(-z * z));
}

long double true_ndtri(double p, double /*unused*/) {
  if (!(p > 0 && p < 1)) return std::log(p / (1 - p));
  const long double z = ndtri(p);
  return corrected<precise_ndtr>(z, p, std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi));
}

long double true_logaddexp(double x, double y) {
  const long double gap = x == y ? 0 : std::abs(static_cast<long double>(x) - y);
  return std::max(x, y) + std::log1p(std::exp(-gap));
}

/// The quotient and the remainder as NumPy defines them, from C's exact fmod.
template <class T>
std::pair<T, T> numpy_divmod(T x, T y) {
  T rest = std::fmod(x, y);
  if (y == 0) return {x / y, rest};
  T quotient = (x - rest) / y;
  if (rest != 0 && (rest < 0) != (y < 0)) {
    rest += y;
    quotient -= 1;
  }
  const T whole = std::floor(quotient) + (quotient - std::floor(quotient) > 0.5 ? 1 : 0);
  return {quotient == 0 ? std::copysign(T(0), x / y) : whole, rest == 0 ? std::copysign(T(0), y) : rest};
}

using Truth = long double (*)(double, double);

template <class T>
Truth truth_of(const std::string& name) {
#define ISOKERN_AS_MPFR(function)       \
  {                                     \
    #function, of_mpfr<mpfr_##function> \
  }
  const std::map<std::string, Truth> truths{
      ISOKERN_AS_MPFR(exp),
      ISOKERN_AS_MPFR(exp2),
      ISOKERN_AS_MPFR(expm1),
      ISOKERN_AS_MPFR(log),
      ISOKERN_AS_MPFR(log2),
      ISOKERN_AS_MPFR(log10),
      ISOKERN_AS_MPFR(log1p),
      ISOKERN_AS_MPFR(sin),
      ISOKERN_AS_MPFR(cos),
      ISOKERN_AS_MPFR(tan),
      ISOKERN_AS_MPFR(asin),
      ISOKERN_AS_MPFR(acos),
      ISOKERN_AS_MPFR(atan),
      ISOKERN_AS_MPFR(sinh),
      ISOKERN_AS_MPFR(cosh),
      ISOKERN_AS_MPFR(tanh),
      ISOKERN_AS_MPFR(asinh),
      ISOKERN_AS_MPFR(acosh),
      ISOKERN_AS_MPFR(atanh),
      ISOKERN_AS_MPFR(cbrt),
      ISOKERN_AS_MPFR(erf),
      ISOKERN_AS_MPFR(erfc),
      ISOKERN_AS_MPFR(pow),
      ISOKERN_AS_MPFR(atan2),
      ISOKERN_AS_MPFR(hypot),
      ISOKERN_AS_MPFR(fmod),
      {"rsqrt", [](double x, double) { return 1 / of_mpfr<mpfr_sqrt>(x, 0); }},
      {"expit", [](double x, double) { return 1 / (1 + of_mpfr<mpfr_exp>(-x, 0)); }},
      {"ndtr", of_mpfr<precise_ndtr>},
      {"lgamma", of_mpfr<precise_lgamma>},
      {"erfinv", true_erfinv},
      {"ndtri", true_ndtri},
      {"logaddexp", true_logaddexp},
      {"remainder", [](double x, double y) -> long double { return numpy_divmod<T>(x, y).second; }},
      {"floor_divide", [](double x, double y) -> long double { return numpy_divmod<T>(x, y).first; }}};
#undef ISOKERN_AS_MPFR
  return truths.at(name);
}

/// In last places of the true value. A wrong NaN, infinity or sign of zero is infinitely far off.
template <class T>
double ulps_off(T got, long double wanted, bool is_at_least_one) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(wanted);
  if (std::isnan(wanted) || std::isnan(got)) return std::isnan(wanted) && std::isnan(got) ? 0 : INFINITY;
  if (std::isinf(rounded) || std::isinf(got)) return got == rounded ? 0 : INFINITY;
  if (!is_at_least_one && std::signbit(got) != std::signbit(wanted)) return INFINITY;
  const int exponent =
      std::ilogb(std::max<long double>(std::abs(wanted), is_at_least_one ? 1 : Limits::min()));
  return static_cast<double>(std::ldexp(std::abs(got - wanted), Limits::digits - 1 - exponent));
}

struct Bounded {
  std::string name;
  double bound;
  bool is_binary;
  float (*narrow)(float, float);
  double (*wide)(double, double);
};

std::vector<Bounded> bounded_functions() {
#define ISOKERN_UNARY(name, bound) \
  {#name, bound, false, [](float x, float) { return name(x); }, [](double x, double) { return name(x); }},
#define ISOKERN_BINARY(name, bound)                                 \
  {#name, bound, true, [](float x, float y) { return name(x, y); }, \
   [](double x, double y) { return name(x, y); }},
  return {ISOKERN_UNARY_FUNCTIONS(ISOKERN_UNARY) ISOKERN_BINARY_FUNCTIONS(ISOKERN_BINARY)};
#undef ISOKERN_UNARY
#undef ISOKERN_BINARY
}

template <class T>
void expect_within_bound(const Bounded& function, T (*ours)(T, T)) {
  const char* wanted_samples = std::getenv("ISOKERN_MATH_SAMPLES");
  const int64_t samples = wanted_samples ? std::stoll(wanted_samples) : 2000;
  Pairs<T> pairs = sample_pairs<T>(samples);
  if (!function.is_binary) {
    pairs.x = hard_cases<T>();
    for (const T x : sample_arguments<T>(samples, 1)) pairs.x.push_back(x);
    pairs.y.assign(pairs.x.size(), 0);
  }
  const Truth truth = truth_of<T>(function.name);
  std::vector<double> errors(pairs.x.size());
  std::ranges::transform(pairs.x, pairs.y, errors.begin(), [&](T x, T y) {
    return ulps_off(ours(x, y), truth(x, y), is_bounded_at_one(function.name));
  });
  const auto worst = std::ranges::max_element(errors) - errors.begin();
  const std::string report = fmt::format("{} in float{}: {:.3f} ULP at {}, {}", function.name, 8 * sizeof(T),
                                         errors[worst], pairs.x[worst], pairs.y[worst]);
  EXPECT_LE(errors[worst], function.bound) << report;
  if (wanted_samples) fmt::print("{}\n", report);
}

TEST(Mathematics, Float32IsWithinItsBounds) {
  for (const Bounded& function : bounded_functions()) expect_within_bound(function, function.narrow);
}

TEST(Mathematics, Float64IsWithinItsBounds) {
  for (const Bounded& function : bounded_functions()) expect_within_bound(function, function.wide);
}

template <class T>
class ExactResults : public ::testing::Test {};
using Precisions = ::testing::Types<float, double>;
TYPED_TEST_SUITE(ExactResults, Precisions);

TYPED_TEST(ExactResults, PowersOfTwo) {
  using T = TypeParam;
  using Limits = std::numeric_limits<T>;
  for (int n = Limits::min_exponent - Limits::digits; n < Limits::max_exponent; ++n) {
    const T power = std::ldexp(T(1), n);
    EXPECT_EQ(exp2(T(n)), power);
    EXPECT_EQ(pow(T(2), T(n)), power);
    EXPECT_EQ(log2(power), n);
    EXPECT_TRUE(n % 2 != 0 || rsqrt(power) == std::ldexp(T(1), -n / 2)) << n;
    EXPECT_TRUE(n % 3 != 0 || cbrt(power) == std::ldexp(T(1), n / 3)) << n;
  }
}

TYPED_TEST(ExactResults, WholePowersAndTheirRoots) {
  using T = TypeParam;
  for (int whole = 3; whole < 5000; ++whole) {
    const auto base = static_cast<T>(whole);
    T power = base;
    for (int n = 2; std::fma(power, base, -(power * base)) == 0 && n < 40; ++n) {
      power *= base;
      ASSERT_EQ(pow(base, T(n)), power) << base << " " << n;
      ASSERT_EQ(pow(-base, T(n)), n % 2 == 0 ? power : -power) << base << " " << n;
      ASSERT_EQ(pow(base * base, T(n) / 2), power) << base << " " << n;
      ASSERT_TRUE(n != 3 || cbrt(-power) == -base) << base;
      ASSERT_TRUE(base != 10 || log10(power) == n) << n;
    }
  }
}

TYPED_TEST(ExactResults, PowersThatAreOneOperation) {
  using T = TypeParam;
  for (const T x : sample_arguments<T>(5000, 9)) {
    if (std::isnan(x)) continue;
    ASSERT_EQ(pow(x, T(2)), x * x);
    ASSERT_EQ(pow(x, T(1)), x);
    ASSERT_EQ(pow(x, T(-1)), 1 / x);
    ASSERT_EQ(pow(std::abs(x), T(0.5)), std::sqrt(std::abs(x)));
  }
}

TYPED_TEST(ExactResults, FamiliarValues) {
  using T = TypeParam;
  const T pi = std::numbers::pi_v<T>;
  const T zero = 0;
  const T one = 1;
  const T infinity = std::numeric_limits<T>::infinity();
  for (const T each :
       {exp(zero), cos(zero), cosh(zero), erfc(zero), sin(pi / 2), -cos(pi), erf(infinity), tanh(infinity),
        ndtr(infinity), expit(infinity), -expm1(-infinity), 2 * ndtr(zero), 2 * expit(zero)}) {
    EXPECT_EQ(each, 1);
  }
  for (const T each :
       {lgamma(one), lgamma(T(2)), ndtri(T(0.5)), ndtr(-infinity), erfc(infinity), exp(-infinity)}) {
    EXPECT_EQ(each, 0);
  }
  for (const T each : {4 * atan(one), 2 * asin(one), acos(-one), 2 * acos(zero), 2 * atan(infinity),
                       atan2(zero, -one), 4 * atan2(infinity, infinity)}) {
    EXPECT_EQ(each, pi);
  }
  EXPECT_EQ(exp(one), std::numbers::e_v<T>);
  EXPECT_EQ(hypot(T(3), T(4)), 5);
}

}  // namespace
}  // namespace isokern::testing
