#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "isokern/dsp/stft.hpp"
#include "ops/dsp/cache.hpp"
#include "ops/dsp/pieces.hpp"

namespace isokern::detail {

inline constexpr int64_t kDefaultSegment = 256;

/// How a short-time transform cuts a signal. Segment t starts at sample t hop - lead.
struct Segments {
  /// Checks the options, and gives them their defaults.
  template <class Options>
  Segments(std::string_view operation, const Options& options, int64_t default_length,
           int64_t default_nfft = 0)
      : Segments(operation, options.weights, options.nperseg, options.noverlap, options.nfft, default_length,
                 default_nfft) {}

  /// Segments that lie within a signal, to which a named window is shortened. Unless the options say, they
  /// overlap by one `part` of their length.
  template <class Options>
  static Segments within(std::string_view operation, const Options& options, int64_t samples, int64_t part) {
    const int64_t length = length_within(operation, options.weights, options.nperseg, samples);
    Segments segments(operation, options.weights, length, options.noverlap.value_or(length / part),
                      options.nfft, length, 0);
    segments.lead = 0;
    return segments;
  }

  /// For a signal with `lead` more samples at each end. If it is `padded`, the last may reach beyond that.
  int64_t count_for(int64_t samples, bool padded = true) const;
  /// From the start of the first segment to the end of so many.
  int64_t reach_of(int64_t count) const { return (count - 1) * hop + length; }
  int64_t bins(DType signal, bool is_onesided) const {
    return is_onesided && !is_complex(signal) ? nfft / 2 + 1 : nfft;
  }

  int64_t length;
  int64_t hop;
  int64_t nfft;
  int64_t lead = length / 2;

 private:
  static int64_t length_within(std::string_view operation, const std::optional<Array>& weights,
                               std::optional<int64_t> nperseg, int64_t samples);
  Segments(std::string_view operation, const std::optional<Array>& weights, std::optional<int64_t> nperseg,
           std::optional<int64_t> noverlap, std::optional<int64_t> given_nfft, int64_t default_length,
           int64_t default_nfft);
};

/// `fs`, else the signal's `rate`, else 1. Throws InvalidArgument unless that is a positive number.
double sample_rate(std::string_view operation, std::optional<double> fs, std::optional<double> rate);

/// A segment's weights, for signals of one dtype on one device.
struct Taper final : CachedTables {
  /// The `given` weights if there are any, else the named window, which is cached.
  static std::shared_ptr<const Taper> of(const dsp::Window& named, const std::optional<Array>& given,
                                         int64_t length, const Device& device, DType dtype);

  Taper(Array samples, const Device& device, DType dtype);
  int64_t bytes() const override { return window.size_bytes() + weights.size_bytes(); }

  /// What spectra are divided by, and its reciprocal. They throw InvalidArgument if there is none.
  double gain(std::string_view operation, dsp::Scaling scaling, double fs) const;
  double scale(std::string_view operation, dsp::Scaling scaling, double fs) const;

  Array window;  ///< float64, on the host.
  double sum;
  double sum_of_squares = 0;
  Array weights;  ///< On the device, with one for each part of a sample.
};

/// The stencil of stft(), with its default scaling, for a signal of `dtype`. A period is the bins of one
/// segment.
std::unique_ptr<Stencil> analysis(const Device& device, const Segments& segments,
                                  std::shared_ptr<const Taper> taper, DType dtype);

}  // namespace isokern::detail
