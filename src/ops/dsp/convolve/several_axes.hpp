#pragma once

#include <string_view>
#include <vector>

#include "ops/dsp/plans.hpp"

namespace isokern::detail {

/// Whether convolve() and correlate(), given no axis, take these over all axes as SciPy does.
bool meet_on_all_axes(const SignalSpec& signal, const SignalSpec& taps);

/// SciPy's convolution of two arrays of one rank. Its `run` ignores the options' `axis`.
struct AxesConvolvePlan {
  bool correlates;
  Shape axes;
  /// Those of them on which both operands are longer than 1, in rising order. The others only broadcast.
  Shape long_axes;
  /// For each axis of the result.
  std::vector<Outputs> wanted;
  dsp::Method method = dsp::Method::direct;
  SignalSpec result;

  AxesConvolvePlan(std::string_view operation, const SignalSpec& signal, const SignalSpec& taps,
                   const Axes& given_axes, const dsp::ConvolveOptions& options);
  void run(const Array& signal, const Array& taps, const dsp::ConvolveOptions& options,
           const Array& output) const;
};

/// The whole call, with the rules for `out`.
Array convolved_over_axes(std::string_view operation, const dsp::Samples& signal, const dsp::Samples& taps,
                          const Axes& axes, const dsp::ConvolveOptions& options);

}  // namespace isokern::detail
