#include "isokern/dsp/design.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "math/roots.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::dsp {
namespace {

using namespace detail;

enum class WindowKind : uint8_t { boxcar, hann, hamming, blackman, kaiser };

WindowKind kind_of(const Window& window) {
  constexpr std::array<std::string_view, 5> kNames = {"boxcar", "hann", "hamming", "blackman", "kaiser"};
  const auto kind = parse_choice<WindowKind>("window", window.name, kNames);
  if (window.beta.has_value() != (kind == WindowKind::kaiser))
    throw InvalidArgument(window.beta ? "only the kaiser window takes a beta"
                                      : "the kaiser window needs its beta, such as 8.6");
  // Its Bessel function overflows soon after.
  if (window.beta) checked_range("kaiser", "beta", *window.beta, 0.0, 700.0);
  return kind;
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

/// At j / period of the way through.
double window_at(WindowKind kind, double beta, int64_t j, int64_t period) {
  const auto cosine = [&](int64_t turns) {
    return point_at_fraction(turns * std::min(j, period - j), period).cosine;
  };
  switch (kind) {
    case WindowKind::boxcar: return 1;
    case WindowKind::hann: return 0.5 - 0.5 * cosine(1);
    case WindowKind::hamming: return 0.54 - 0.46 * cosine(1);
    case WindowKind::blackman: return 0.42 - 0.5 * cosine(1) + 0.08 * cosine(2);
    case WindowKind::kaiser: break;
  }
  return bessel(beta * beta * (static_cast<double>(j * (period - j)) / static_cast<double>(period * period)));
}

/// In half cycles a sample: the pass bands' starts and ends.
std::vector<double> band_edges(int64_t numtaps, const std::vector<double>& cutoffs,
                               const FirwinOptions& options) {
  if (!(options.fs > 0) || std::isinf(options.fs))
    throw InvalidArgument(fmt::format("firwin: fs must be a positive number, not {}", options.fs));
  if (cutoffs.empty()) throw InvalidArgument("firwin: give at least one cutoff");
  std::vector<double> edges(options.pass_zero ? 1 : 0);
  for (const double cutoff : cutoffs) {
    const double edge = cutoff / (options.fs / 2);
    if (std::isnan(edge) || edge <= 0 || edge >= 1) {
      throw InvalidArgument(
          fmt::format("firwin: the cutoff {} must lie between 0 and {}, which is half the sample rate",
                      cutoff, options.fs / 2));
    }
    if (!edges.empty() && edge <= edges.back()) throw InvalidArgument("firwin: the cutoffs must rise");
    edges.push_back(edge);
  }
  if (edges.size() % 2 == 0) return edges;
  if (numtaps % 2 == 0) {
    throw InvalidArgument(fmt::format(
        "firwin: a filter that passes half the sample rate needs an odd number of taps, not {}", numtaps));
  }
  edges.push_back(1);
  return edges;
}

/// At `time` samples from the centre.
double ideal_response(std::span<const double> edges, double time) {
  double sum = 0;
  for (size_t k = 0; k < edges.size(); ++k) {
    const double low_pass =
        time == 0 ? edges[k] : point_at_half_turns(edges[k] * time).sine / (std::numbers::pi * time);
    sum += k % 2 == 0 ? -low_pass : low_pass;
  }
  return sum;
}

void design(std::span<double> taps, std::span<const double> edges, bool scale) {
  const double centre = edges[0] == 0 ? 0 : (edges[1] == 1 ? 1 : (edges[0] + edges[1]) / 2);
  std::vector<double> gains(taps.size());
  for (size_t j = 0; j < taps.size(); ++j) {
    const double time = std::abs(static_cast<double>(j) - static_cast<double>(taps.size() - 1) / 2);
    taps[j] *= ideal_response(edges, time);
    gains[j] = taps[j] * point_at_half_turns(time * centre).cosine;
  }
  if (!scale) return;
  const double gain = compensated_sum(gains);
  if (std::abs(gain) < 1e-15)
    throw InvalidArgument(
        fmt::format("firwin: with {} taps this window leaves no gain to scale; use more taps", taps.size()));
  for (double& tap : taps) tap /= gain;
}

}  // namespace

Array get_window(const Window& window, int64_t length, bool periodic) {
  const WindowKind kind = kind_of(window);
  Array samples =
      Array::empty({checked_range<int64_t>("window", "the length", length, 1, kMostTaps)}, DType::float64);
  auto* values = samples.data<double>();
  with_standard_floats([&] {
    const double beta = window.beta.value_or(0);
    const double peak = bessel(beta * beta / 4);
    for (int64_t j = 0; j < length; ++j)
      values[j] = length == 1 ? 1 : window_at(kind, beta, j, periodic ? length : length - 1) / peak;
  });
  return samples;
}

Array firwin(int64_t numtaps, const std::vector<double>& cutoffs, const FirwinOptions& options) {
  checked_range<int64_t>("firwin", "numtaps", numtaps, 1, kMostTaps);
  Array taps;
  with_standard_floats([&] {
    const std::vector<double> edges = band_edges(numtaps, cutoffs, options);
    taps = get_window(options.window, numtaps, false);
    design({taps.data<double>(), static_cast<size_t>(numtaps)}, edges, options.scale);
  });
  return taps;
}

}  // namespace isokern::dsp
