#include "isokern/dsp/design.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "core/checked_range.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/math.hpp"
#include "math/roots.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::dsp {
namespace {

using namespace detail;

/// Kaiser's formulas give the attenuation that the taps can reach, and the beta for it.
Window window_for_width(int64_t numtaps, double width, double fs) {
  if (!(width > 0) || std::isinf(width))
    throw InvalidArgument(fmt::format("firwin: width must be a positive number, not {}", width));
  const double decibels =
      2.285 * static_cast<double>(numtaps - 1) * std::numbers::pi * (width / (fs / 2)) + 7.95;
  if (decibels > 50) return {"kaiser", 0.1102 * (decibels - 8.7)};
  const double excess = std::max(decibels - 21, 0.0);
  return {"kaiser", 0.5842 * isokern::pow(excess, 0.4) + 0.07886 * excess};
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
          fmt::format("firwin: the cutoff {} must lie between 0 and {}, which is half the sample rate fs",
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

Array firwin(int64_t numtaps, const std::vector<double>& cutoffs, const FirwinOptions& options) {
  checked_range<int64_t>("firwin", "numtaps", numtaps, 1, dsp::kMaxTaps);
  Array taps;
  with_standard_floats([&] {
    const std::vector<double> edges = band_edges(numtaps, cutoffs, options);
    taps = get_window(options.width ? window_for_width(numtaps, *options.width, options.fs) : options.window,
                      numtaps, false);
    design({taps.data<double>(), static_cast<size_t>(numtaps)}, edges, options.scale);
  });
  return taps;
}

}  // namespace isokern::dsp
