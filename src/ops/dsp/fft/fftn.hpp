#pragma once

#include <vector>

#include "ops/dsp/plans.hpp"

namespace isokern::detail {

/// The axes that were given, or else that of time in frames, or else all.
Shape axes_or_time(std::string_view operation, const SignalSpec& input, const Axes& axes);

/// A transform over several axes, as passes along one. The complex passes go from the last axis to the first,
/// in whatever order the axes were named.
struct FftnPlan {
  std::vector<FourierPlan> passes;
  SignalSpec result;

  FftnPlan(Fourier kind, const SignalSpec& input, const dsp::FftnOptions& options);
  void run(const Array& input, const dsp::FftnOptions& options, const Array& output) const;
};

struct ShiftPlan {
  bool is_inverse;
  Shape axes;
  SignalSpec result;

  ShiftPlan(bool inverse, const SignalSpec& input, const dsp::ShiftOptions& options);
  void run(const Array& input, const dsp::ShiftOptions& options, const Array& output) const;
};

}  // namespace isokern::detail
