#pragma once

#include "isokern/dsp/fft.hpp"
#include "isokern/dsp/filter.hpp"
#include "isokern/dsp/resample.hpp"
#include "isokern/dsp/stft.hpp"
#include "ops/dsp/convolve/modes.hpp"
#include "ops/dsp/stft/segments.hpp"
#include "ops/dsp/time_axis.hpp"

// Each `run` takes the options that its plan was made from. Of arrays among those, a plan reads no element.
namespace isokern::detail {

enum class Fourier : uint8_t { fft, ifft, rfft, irfft };

struct FourierPlan {
  Fourier kind;
  int axis;
  int64_t length;
  SignalSpec result;

  FourierPlan(Fourier which, const SignalSpec& input, const dsp::FftOptions& options);
  void run(const Array& input, const dsp::FftOptions& options, const Array& output) const;
};

struct StftPlan {
  int axis;
  Segments segments;
  SignalSpec result;

  StftPlan(const SignalSpec& signal, const dsp::StftOptions& options);
  void run(const Array& signal, const dsp::StftOptions& options, const Array& output) const;
};

struct IstftPlan {
  int axis;
  Segments segments;
  SignalSpec result;

  IstftPlan(const SignalSpec& spectra, const dsp::IstftOptions& options);
  void run(const Array& spectra, const dsp::IstftOptions& options, const Array& output) const;
};

struct ConvolvePlan {
  bool correlates;
  Pairing pairing;
  Outputs wanted;
  dsp::Method method;
  SignalSpec result;

  /// `operation` is "convolve" or "correlate", or another name for the errors of a convolution.
  ConvolvePlan(std::string_view operation, const SignalSpec& signal, const SignalSpec& taps,
               const dsp::ConvolveOptions& options);
  /// For operands whose axis is settled.
  ConvolvePlan(std::string_view operation, Pairing settled, const dsp::ConvolveOptions& options);
  void run(const Array& signal, const Array& taps, const dsp::ConvolveOptions& options,
           const Array& output) const;
};

struct UpfirdnPlan {
  int axis;
  SignalSpec result;

  UpfirdnPlan(const SignalSpec& taps, const SignalSpec& signal, const dsp::UpfirdnOptions& options);
  void run(const Array& taps, const Array& signal, const dsp::UpfirdnOptions& options,
           const Array& output) const;
};

struct ResamplePlan {
  int64_t up;  ///< In lowest terms with `down`.
  int64_t down;
  int axis;
  SignalSpec result;

  ResamplePlan(const SignalSpec& signal, int64_t given_up, int64_t given_down,
               const dsp::ResampleOptions& options);
  void run(const Array& signal, const dsp::ResampleOptions& options, const Array& output) const;
};

/// What a filter's next call will give. That call is the run.
struct FilterPlan {
  Pairing pairing;
  SignalSpec result;

  /// For process(), whose result is where the chunk is.
  FilterPlan(const dsp::Filter& filter, const SignalSpec& chunk);
  /// For flush(), whose result is where the last chunk was.
  explicit FilterPlan(const dsp::Filter& filter);
};

}  // namespace isokern::detail
