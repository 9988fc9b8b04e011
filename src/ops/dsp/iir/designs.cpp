#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/dsp/iir_design.hpp"
#include "isokern/math.hpp"
#include "math/roots.hpp"
#include "ops/dsp/iir/sections.hpp"

namespace isokern::detail::iir {
namespace {

using Root = std::complex<double>;
using dsp::Band;
using dsp::ZerosAndPoles;

double size_of(Root root) { return isokern::hypot(root.real(), root.imag()); }

Root root_of(Root square) {
  const double larger = std::sqrt((size_of(square) + std::abs(square.real())) / 2);
  const double smaller = larger == 0 ? 0 : square.imag() / (2 * larger);
  return square.real() >= 0 ? Root(larger, smaller)
                            : Root(std::abs(smaller), std::copysign(larger, square.imag()));
}

/// The value at `point` of the polynomial with these roots, which is real.
double value_at(double point, const Polynomial& roots) {
  Root product = 1;
  for (const Root root : roots) product = times(product, point - root);
  return product.real();
}

/// In falling powers.
Polynomial expanded(const Polynomial& roots, double gain) {
  Polynomial weights{1};
  for (const Root root : roots) {
    weights.emplace_back(0);
    for (size_t k = weights.size() - 1; k > 0; --k) weights[k] -= times(root, weights[k - 1]);
  }
  for (Root& weight : weights) weight = gain * weight.real();
  return weights;
}

double tangent_of_half_turns(double half_turns) {
  const UnitPoint point = point_at_half_turns(half_turns);
  return point.sine / point.cosine;
}

/// The poles of a low-pass filter of edge 1 lie on half of an ellipse.
Polynomial poles_on_ellipse(int64_t order, double width, double height) {
  Polynomial poles;
  for (int64_t place = 1 - order; place < order; place += 2) {
    const UnitPoint point = point_at_fraction(std::abs(place), 4 * order);
    poles.emplace_back(-width * point.cosine, (place < 0 ? height : -height) * point.sine);
  }
  return poles;
}

/// Those of the analog filter. The bilinear transform will bend them back.
std::vector<double> analog_edges(std::string_view operation, std::vector<double> edges,
                                 const dsp::IirDesignOptions& options) {
  const bool is_band = options.btype == Band::bandpass || options.btype == Band::bandstop;
  if (std::ssize(edges) != (is_band ? 2 : 1) || (is_band && !(edges[0] < edges[1]))) {
    throw InvalidArgument(fmt::format(
        "{}: {}", operation,
        is_band ? "a band needs two edges that rise" : "a lowpass or highpass filter needs one edge"));
  }
  if (!(options.fs > 0) || std::isinf(options.fs))
    throw InvalidArgument(fmt::format("{}: fs must be a positive number, not {}", operation, options.fs));
  for (double& edge : edges) {
    const double limit = options.analog ? INFINITY : options.fs / 2;
    if (!(edge > 0 && edge < limit)) {
      throw InvalidArgument(fmt::format("{}: the edge {} must lie between 0 and {}{}", operation, edge, limit,
                                        options.analog ? "" : ", which is half the sample rate fs"));
    }
    if (!options.analog) edge = tangent_of_half_turns(edge / options.fs);
  }
  return edges;
}

/// From a prototype that has no zeros.
ZerosAndPoles moved_to_band(ZerosAndPoles filter, const std::vector<double>& edges, Band band) {
  const size_t order = filter.poles.size();
  const double width = edges.size() == 1 ? edges[0] : edges[1] - edges[0];
  const bool is_inverted = band == Band::highpass || band == Band::bandstop;
  if (is_inverted) filter.gain /= value_at(0, filter.poles);
  for (Root& pole : filter.poles) {
    pole = is_inverted ? over(width, pole) : width * pole;
    if (!is_inverted) filter.gain *= width;
  }
  if (band == Band::highpass || band == Band::bandpass) filter.zeros.assign(order, 0);
  if (edges.size() == 1) return filter;
  const double centre = std::sqrt(edges[0] * edges[1]);
  filter.poles.resize(2 * order);
  for (size_t k = 0; k < order; ++k) {
    const Root half = filter.poles[k] / 2.0;
    const Root offset = root_of(times(half, half) - edges[0] * edges[1]);
    filter.poles[k] = half + offset;
    filter.poles[order + k] = half - offset;
  }
  if (band == Band::bandstop) {
    filter.zeros.assign(order, Root(0, centre));
    filter.zeros.resize(2 * order, Root(0, -centre));
  }
  return filter;
}

/// s = (z - 1) / (z + 1).
ZerosAndPoles made_digital(ZerosAndPoles filter) {
  filter.gain *= value_at(1, filter.zeros) / value_at(1, filter.poles);
  for (Polynomial* roots : {&filter.zeros, &filter.poles}) {
    for (Root& root : *roots) root = over(1.0 + root, 1.0 - root);
  }
  filter.zeros.resize(filter.poles.size(), -1);
  return filter;
}

template <class Prototype>
ZerosAndPoles designed(std::string_view operation, int64_t order, const std::vector<double>& edges,
                       const dsp::IirDesignOptions& options, const Prototype& prototype) {
  checked_range<int64_t>(operation, "the order", order, 0, dsp::kHighestOrder);
  ZerosAndPoles filter;
  with_standard_floats([&] {
    filter = moved_to_band(prototype(), analog_edges(operation, edges, options), options.btype);
    if (!options.analog) filter = made_digital(filter);
  });
  if (!std::isnormal(filter.gain))
    throw InvalidArgument(fmt::format("{}: the gain does not fit float64; lower the order", operation));
  return filter;
}

/// One of each conjugate pair and then the real ones, by their real parts, after zeros up to `count`.
Polynomial upper_half(Polynomial roots, size_t count) {
  constexpr double kRealWithin = 100 * std::numeric_limits<double>::epsilon();
  roots.resize(count);
  for (Root& root : roots) {
    if (std::abs(root.imag()) <= kRealWithin * size_of(root)) root = root.real();
  }
  const size_t lower = std::erase_if(roots, [](Root root) { return root.imag() < 0; });
  if (std::ranges::count_if(roots, [](Root root) { return root.imag() > 0; }) != static_cast<int64_t>(lower))
    throw InvalidArgument("sos: the roots that are not real must come in conjugate pairs");
  std::ranges::stable_sort(roots, {}, [](Root root) { return std::pair(root.imag() == 0, root.real()); });
  return roots;
}

/// Takes the root of the least cost, with its conjugate or with the real one of the least cost after it.
template <class Cost>
Polynomial take_pair(Polynomial& roots, const Cost& cost) {
  const auto take = [&](bool must_be_real) {
    const auto found = std::ranges::min_element(
        roots, {}, [&](Root root) { return std::pair(must_be_real && root.imag() != 0, cost(root)); });
    const Root root = *found;
    roots.erase(found);
    return root;
  };
  const Root first = take(false);
  return {first, first.imag() == 0 ? take(true) : std::conj(first)};
}

}  // namespace
}  // namespace isokern::detail::iir

namespace isokern::dsp {

using namespace detail;

Array ZerosAndPoles::sos() const {
  const size_t sections = std::max<size_t>((std::max(zeros.size(), poles.size()) + 1) / 2, 1);
  iir::Polynomial rows;
  with_standard_floats([&] {
    iir::Polynomial zeros_left = iir::upper_half(zeros, 2 * sections);
    iir::Polynomial poles_left = iir::upper_half(poles, 2 * sections);
    for (size_t left = sections; left > 0; --left) {
      const auto pair =
          iir::take_pair(poles_left, [](iir::Root pole) { return std::abs(1 - iir::size_of(pole)); });
      const auto nearest =
          iir::take_pair(zeros_left, [&](iir::Root zero) { return iir::size_of(zero - pair[0]); });
      for (const iir::Polynomial& weights :
           {iir::expanded(pair, 1), iir::expanded(nearest, left == 1 ? gain : 1)})
        rows.insert(rows.begin(), weights.begin(), weights.end());
    }
  });
  return iir::array_of(rows, DType::float64).reshape({static_cast<int64_t>(sections), 6});
}

std::pair<Array, Array> ZerosAndPoles::ba() const {
  std::pair<Array, Array> both;
  with_standard_floats([&] {
    both = {iir::array_of(iir::expanded(zeros, gain), DType::float64),
            iir::array_of(iir::expanded(poles, 1), DType::float64)};
  });
  return both;
}

Band parse_band(std::string_view name) {
  // Each band's names are four apart.
  constexpr std::array<std::string_view, 16> kNames = {
      "lowpass", "highpass", "bandpass", "bandstop", "low", "high", "band", "stop",
      "lp",      "hp",       "bp",       "bs",       "l",   "h",    "pass", "bands"};
  return static_cast<Band>(parse_choice<uint8_t>("btype", name, kNames) % 4);
}

ZerosAndPoles butter(int64_t order, const std::vector<double>& edges, const IirDesignOptions& options) {
  return iir::designed("butter", order, edges, options,
                       [&] { return ZerosAndPoles{{}, iir::poles_on_ellipse(order, 1, 1)}; });
}

ZerosAndPoles cheby1(int64_t order, double ripple_db, const std::vector<double>& edges,
                     const IirDesignOptions& options) {
  if (!(ripple_db > 0) || std::isinf(ripple_db))
    throw InvalidArgument(
        fmt::format("cheby1: the ripple must be a positive number of decibels, not {}", ripple_db));
  return iir::designed("cheby1", order, edges, options, [&] {
    const double squared = isokern::expm1(ripple_db * (std::numbers::ln10 / 10));
    const double spread =
        isokern::asinh(1 / std::sqrt(squared)) / static_cast<double>(std::max<int64_t>(order, 1));
    ZerosAndPoles prototype{{}, iir::poles_on_ellipse(order, isokern::sinh(spread), isokern::cosh(spread))};
    prototype.gain = iir::value_at(0, prototype.poles) / (order % 2 == 0 ? std::sqrt(1 + squared) : 1);
    return prototype;
  });
}

std::pair<Array, Array> iirnotch(double frequency, double quality, double fs) {
  if (!(frequency > 0 && frequency < fs / 2) || std::isinf(fs)) {
    throw InvalidArgument(
        fmt::format("iirnotch: the frequency {} must lie between 0 and {}, which is half the sample rate fs",
                    frequency, fs / 2));
  }
  if (!(quality > 2 * frequency / fs))
    throw InvalidArgument(
        fmt::format("iirnotch: with Q = {} the notch would be wider than half the sample rate", quality));
  std::pair<Array, Array> both;
  with_standard_floats([&] {
    const double gain = 1 / (1 + iir::tangent_of_half_turns(frequency / fs / quality));
    const double middle = -2 * gain * point_at_half_turns(2 * frequency / fs).cosine;
    both = {iir::array_of({gain, middle, gain}, DType::float64),
            iir::array_of({1, middle, 2 * gain - 1}, DType::float64)};
  });
  return both;
}

}  // namespace isokern::dsp
