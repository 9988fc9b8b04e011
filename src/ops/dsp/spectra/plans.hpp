#pragma once

#include <array>
#include <optional>

#include "isokern/dsp/spectra.hpp"
#include "ops/dsp/stft/segments.hpp"
#include "ops/dsp/time_axis.hpp"

// Each `run` takes the options that its plan was made from.
namespace isokern::detail {

/// For welch(), and with a second signal for csd().
struct WelchPlan {
  std::array<int, 2> signal_axes{};
  int axis = 0;  ///< Of the result.
  double fs;
  std::optional<Segments> segments;  ///< None for an empty signal.
  SignalSpec result;

  WelchPlan(const SignalSpec& x, const std::optional<SignalSpec>& y, const dsp::WelchOptions& options);
  void run(const Array& signal, const dsp::WelchOptions& options, const Array& output) const;
  void run(const Array& x, const Array& y, const dsp::WelchOptions& options, const Array& output) const;

 private:
  void estimate(std::span<const Array> signals, const dsp::WelchOptions& options, const Array& output) const;
};

struct SpectrogramPlan {
  int axis;
  double fs;
  Segments segments;
  SignalSpec result;

  SpectrogramPlan(const SignalSpec& signal, const dsp::SpectrogramOptions& options);
  void run(const Array& signal, const dsp::SpectrogramOptions& options, const Array& output) const;
};

struct HilbertPlan {
  int axis;
  SignalSpec result;

  HilbertPlan(const SignalSpec& signal, const dsp::HilbertOptions& options);
  void run(const Array& signal, const dsp::HilbertOptions& options, const Array& output) const;
};

}  // namespace isokern::detail
