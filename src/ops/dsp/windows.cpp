#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/dsp/design.hpp"
#include "isokern/math.hpp"
#include "math/roots.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::detail::windows {
namespace {

using std::numbers::pi;

/// What a window's formula is given. A periodic window is the symmetric one of a further sample.
struct Request {
  const dsp::Window& window;
  std::string_view name;
  int64_t period;  ///< From the first sample of the symmetric window to its last; at least 1.
  bool is_periodic;
  std::span<double> samples;

  double first() const { return window.beta.value_or(0); }
  double later(size_t k, double otherwise) const {
    return k < window.more.size() ? window.more[k] : otherwise;
  }
  double points() const { return static_cast<double>(period + 1); }

  /// In samples.
  double from_centre(int64_t j) const { return static_cast<double>(std::abs(period - 2 * j)) / 2; }
  /// From 0 at the centre to 1 at the ends.
  double outwards(int64_t j) const { return 2 * from_centre(j) / static_cast<double>(period); }
  double cosine(int64_t turns, int64_t j) const { return point_at_fraction(turns * j, period).cosine; }

  /// With `at(j)`, which is asked only for the first half.
  template <class At>
  void fill(const At& at) const {
    for (int64_t j = 0; j < std::ssize(samples); ++j)
      samples[j] = 2 * j <= period ? at(j) : samples[period - j];
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    throw InvalidArgument(fmt::format("the {} window {}", name, reason));
  }
};

void sum_of_cosines(const Request& r, const std::vector<double>& weights) {
  r.fill([&](int64_t j) {
    double sum = weights[0];
    for (int64_t k = 1; k < std::ssize(weights); ++k)
      sum += (k % 2 == 0 ? weights[k] : -weights[k]) * r.cosine(k, j);
    return sum;
  });
}

void general_cosine(const Request& r) {
  std::vector<double> weights = r.window.more;
  weights.insert(weights.begin(), r.first());
  sum_of_cosines(r, weights);
}

/// I0(2 sqrt(x)).
double bessel(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; term > 1e-18 * sum; ++k) {
    term *= x / (k * k);
    sum += term;
  }
  return sum;
}

void kaiser(const Request& r) {
  // Its Bessel function overflows soon after.
  const double beta = checked_range(r.name, "beta", r.first(), 0.0, 700.0);
  const double peak = bessel(beta * beta / 4);
  const auto square = static_cast<double>(r.period * r.period);
  r.fill([&](int64_t j) {
    return bessel(beta * beta * (static_cast<double>(j * (r.period - j)) / square)) / peak;
  });
}

void kaiser_bessel_derived(const Request& r) {
  if (r.is_periodic || r.period % 2 == 0) r.refuse("is only symmetric, and of an even length");
  const int64_t half = (r.period + 1) / 2;
  std::vector<double> sums(half + 1);
  kaiser({r.window, r.name, half, false, sums});
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  r.fill([&](int64_t j) { return std::sqrt(sums[j] / sums.back()); });
}

void tukey(const Request& r) {
  const double tapered = std::min(r.window.beta.value_or(0.5), 1.0) * static_cast<double>(r.period);
  r.fill([&](int64_t j) {
    const auto twice = static_cast<double>(2 * j);
    return twice >= tapered ? 1 : 0.5 - 0.5 * point_at_half_turns(twice / tapered).cosine;
  });
}

void parzen(const Request& r) {
  r.fill([&](int64_t j) {
    const double x = 2 * r.from_centre(j) / r.points();
    return r.outwards(j) <= 0.5 ? 1 - 6 * x * x * (1 - x) : 2 * (1 - x) * (1 - x) * (1 - x);
  });
}

void bohman(const Request& r) {
  r.fill([&](int64_t j) {
    const UnitPoint point = point_at_half_turns(r.outwards(j));
    return j == 0 ? 0 : (1 - r.outwards(j)) * point.cosine + point.sine / pi;
  });
}

void lanczos(const Request& r) {
  r.fill([&](int64_t j) {
    const double x = r.outwards(j);
    return x == 0 ? 1 : point_at_half_turns(x).sine / (pi * x);
  });
}

void bell(const Request& r, double power, double width) {
  if (width == 0) r.refuse("needs a width that is not 0");
  r.fill([&](int64_t j) {
    return isokern::exp(-0.5 * isokern::pow(r.from_centre(j) / std::abs(width), power));
  });
}

void exponential(const Request& r) {
  if (r.window.beta && !r.is_periodic) r.refuse("takes no center if it is symmetric");
  const double centre = r.window.beta.value_or(static_cast<double>(r.period) / 2);
  const double tau = r.later(0, 1);
  if (tau == 0) r.refuse("needs a tau that is not 0");
  for (size_t j = 0; j < r.samples.size(); ++j)
    r.samples[j] = isokern::exp(-std::abs(static_cast<double>(j) - centre) / tau);
}

/// acosh of the ratio of the main lobe to side lobes that are so many dB down.
double lobe_angle(const Request& r, double decibels) {
  return isokern::acosh(
      isokern::pow(10.0, checked_range(r.name, "the attenuation", decibels, 0.0, 1000.0) / 20));
}

/// Its spectrum is a Chebyshev polynomial.
void chebwin(const Request& r) {
  const auto order = static_cast<double>(r.period);
  const double stretch = isokern::cosh(lobe_angle(r, std::abs(r.first())) / order);
  const int64_t count = r.period + 1;
  std::vector<double> spectrum(2 * count);
  std::vector<double> sums(2 * count);
  for (int64_t k = 0; k < count; ++k) {
    const double x = stretch * point_at_fraction(k, 2 * count).cosine;
    const double size = std::abs(x) > 1 ? isokern::cosh(order * isokern::acosh(std::abs(x)))
                                        : isokern::cos(order * isokern::acos(std::abs(x)));
    const double value = x < 0 && r.period % 2 == 1 ? -size : size;
    const UnitPoint delay = point_at_fraction(k * r.period % (2 * count), 2 * count);
    spectrum[2 * k] = value * delay.cosine;
    spectrum[2 * k + 1] = value * delay.sine;
  }
  Transform(Device(), count, DType::complex128)
      .forward(1, Frames::of({spectrum.data(), DType::complex128, count}),
               Frames::of({sums.data(), DType::complex128, count}), 1);
  double peak = 0;
  for (int64_t j = 0; 2 * j < count; ++j) peak = std::max(peak, sums[2 * j]);
  r.fill([&](int64_t j) { return sums[2 * j] / peak; });
}

void taylor(const Request& r) {
  const double lobes = checked_range(r.name, "nbar", r.window.beta.value_or(4), 1.0, 400.0);
  if (lobes != std::floor(lobes)) r.refuse("needs a whole number for nbar");
  const double a = lobe_angle(r, r.later(0, 30)) / pi;
  const auto zero_at = [&](double n) { return a * a + (n - 0.5) * (n - 0.5); };
  std::vector<double> weights(static_cast<size_t>(lobes), 1);
  for (int m = 1; m < std::ssize(weights); ++m) {
    weights[m] = m % 2 == 1 ? 1 : -1;
    for (int n = 1; n < std::ssize(weights); ++n) {
      const double moved = 1 - m * m * zero_at(lobes) / (lobes * lobes * zero_at(n));
      weights[m] *= n == m ? moved : moved / (1 - static_cast<double>(m * m) / (n * n));
    }
  }
  const double peak = r.later(1, 1) != 0 ? std::accumulate(weights.begin(), weights.end(), 0.0) : 1;
  r.fill([&](int64_t j) {
    double sum = 0;
    for (int64_t m = 0; m < std::ssize(weights); ++m)
      sum += weights[m] * point_at_fraction(m * (r.period - 2 * j), 2 * (r.period + 1)).cosine;
    return sum / peak;
  });
}

struct Family {
  std::string_view name;
  std::string_view aliases;  ///< Each between commas.
  void (*fill)(const Request& r);
  std::string_view parameters{};
  size_t least = 0;
  size_t most = 0;
};

using R = const Request&;
constexpr auto kFamilies = std::to_array<Family>({
    {"barthann", ",brthan,bth,",
     [](R r) { r.fill([&](int64_t j) { return 0.62 - 0.24 * r.outwards(j) - 0.38 * r.cosine(1, j); }); }},
    {"bartlett", ",bart,brt,", [](R r) { r.fill([&](int64_t j) { return 1 - r.outwards(j); }); }},
    {"blackman", ",black,blk,", [](R r) { sum_of_cosines(r, {0.42, 0.5, 0.08}); }},
    {"blackmanharris", ",blackharr,bkh,",
     [](R r) { sum_of_cosines(r, {0.35875, 0.48829, 0.14128, 0.01168}); }},
    {"bohman", ",bman,bmn,", bohman},
    {"boxcar", ",box,ones,rect,rectangular,", [](R r) { sum_of_cosines(r, {1}); }},
    {"chebwin", ",cheb,", chebwin, "attenuation in dB, such as 100", 1, 1},
    {"cosine", ",halfcosine,",
     [](R r) { r.fill([&](int64_t j) { return point_at_fraction(2 * j + 1, 4 * (r.period + 1)).sine; }); }},
    {"exponential", ",poisson,", exponential, "center and tau", 0, 2},
    {"flattop", ",flat,flt,",
     [](R r) { sum_of_cosines(r, {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368}); }},
    {"gaussian", ",gauss,gss,", [](R r) { bell(r, 2, r.first()); }, "standard deviation in samples", 1, 1},
    {"general_cosine", "", general_cosine, "weights", 1, 1000},
    {"general_gaussian", ",general_gauss,ggs,", [](R r) { bell(r, 2 * r.first(), r.later(0, 0)); },
     "power and width", 2, 2},
    {"general_hamming", "", [](R r) { sum_of_cosines(r, {r.first(), 1 - r.first()}); }, "alpha", 1, 1},
    {"hamming", ",hamm,ham,", [](R r) { sum_of_cosines(r, {0.54, 0.46}); }},
    {"hann", ",han,", [](R r) { sum_of_cosines(r, {0.5, 0.5}); }},
    {"kaiser", ",ksr,", kaiser, "beta, such as 8.6", 1, 1},
    {"kaiser_bessel_derived", ",kbd,", kaiser_bessel_derived, "beta", 1, 1},
    {"lanczos", ",sinc,", lanczos},
    {"nuttall", ",nutl,nut,", [](R r) { sum_of_cosines(r, {0.3635819, 0.4891775, 0.1365995, 0.0106411}); }},
    {"parzen", ",parz,par,", parzen},
    {"taylor", ",taylorwin,", taylor, "nbar, sll and norm", 0, 3},
    {"triang", ",triangle,tri,",
     [](R r) {
       const auto base = static_cast<double>(r.period + 2 - r.period % 2);
       r.fill([&](int64_t j) { return (base - 2 * r.from_centre(j)) / base; });
     }},
    {"tukey", ",tuk,", tukey, "alpha", 0, 1},
});

const Family& family_named(std::string_view name) {
  const std::string listed = fmt::format(",{},", name);
  std::array<std::string_view, kFamilies.size()> names;
  for (size_t k = 0; k < names.size(); ++k) {
    if (name.find(',') == std::string_view::npos &&
        kFamilies[k].aliases.find(listed) != std::string_view::npos)
      return kFamilies[k];
    names[k] = kFamilies[k].name;
  }
  return kFamilies[parse_choice<size_t>("window", name, names)];
}

void expect_parameters(const Request& r, const Family& family) {
  const dsp::Window& window = r.window;
  const size_t count = window.beta || !window.more.empty() ? window.more.size() + 1 : 0;
  if (count > family.most)
    r.refuse(family.most == 0 ? "takes no parameter" : fmt::format("takes only its {}", family.parameters));
  if (count < family.least || (family.least > 0 && !window.beta))
    r.refuse(fmt::format("needs its {}", family.parameters));
  if (!std::isfinite(r.first()) ||
      !std::ranges::all_of(window.more, [](double x) { return std::isfinite(x); }))
    r.refuse("needs parameters that are finite");
}

Array samples_of(const dsp::Window& window, int64_t length, bool periodic) {
  std::string name = folded(trimmed(window.name));
  std::ranges::replace(name, ' ', '_');
  if (name.ends_with("_periodic") || name.ends_with("_symmetric")) {
    periodic = name.ends_with("_periodic");
    name.resize(name.rfind('_'));
  }
  const Family& family = family_named(name);
  Array samples = Array::empty({checked_range<int64_t>("window", "the length", length, 1, dsp::kMaxTaps)},
                               DType::float64);
  const Request request{window,
                        family.name,
                        periodic || length == 1 ? length : length - 1,
                        periodic,
                        {samples.data<double>(), static_cast<size_t>(length)}};
  expect_parameters(request, family);
  with_standard_floats([&] { family.fill(request); });
  if (length == 1) request.samples[0] = 1;
  return samples;
}

}  // namespace
}  // namespace isokern::detail::windows

isokern::Array isokern::dsp::get_window(const Window& window, int64_t length, bool periodic) {
  return detail::windows::samples_of(window, length, periodic);
}
