#pragma once

#include <span>

#include "isokern/dsp/iir.hpp"
#include "ops/dsp/iir/sections.hpp"
#include "ops/dsp/time_axis.hpp"

namespace isokern::detail::iir {

/// `sos` alone, or `b` and `a`.
using Coefficients = std::span<const Array>;

/// Of sosfilt() or lfilter().
struct RecursionPlan {
  std::string_view operation;
  int axis;
  SignalSpec result;
  ArraySpec state;
  /// What a state has for each line.
  int64_t delays;

  RecursionPlan(std::string_view name, Coefficients coefficients, const SignalSpec& signal,
                const std::optional<Array>& zi, std::optional<int> given_axis);

  Sections sections(Coefficients coefficients) const;
  Device device_for(const std::optional<Device>& requested, const Array& signal) const;
  /// `zi` and `zf` are there together.
  void run(Coefficients coefficients, const Array& signal, const std::optional<Array>& zi,
           const std::optional<Device>& requested, const Array& output, const std::optional<Array>& zf) const;
};

/// Of sosfiltfilt() or filtfilt().
struct ZeroPhasePlan : RecursionPlan {
  ZeroPhasePlan(Coefficients coefficients, const SignalSpec& signal, const dsp::FiltfiltOptions& options);
  void run(Coefficients coefficients, const Array& signal, const dsp::FiltfiltOptions& options,
           const Array& output) const;

  /// Gives the transposed map, for gradients.
  bool is_transposed = false;
};

struct DecimatePlan {
  int axis;
  int64_t factor;
  SignalSpec result;

  DecimatePlan(const SignalSpec& signal, int64_t given_factor, const dsp::DecimateOptions& options);
  void run(const Array& signal, const dsp::DecimateOptions& options, const Array& output) const;
};

/// Its sections, or its taps, in float64.
Array decimation_filter(int64_t factor, const dsp::DecimateOptions& options);

/// Of arrays of one dtype on one device.
void add_multiple(const Array& total, int factor, const Array& term);

/// A contiguous matrix of `dtype`, with a row for each line along the last axis.
Array rows_as(const Array& array, DType dtype);

/// Contiguous matrices with a row for each line. A filter without feedback is a convolution.
void filter_rows(const Device& device, const Sections& sections, const Array& input,
                 const std::optional<Array>& initial, const Array& output, const std::optional<Array>& final);

}  // namespace isokern::detail::iir
