#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "isokern/dsp/stft.hpp"
#include "ops/dsp/cache.hpp"
#include "ops/dsp/pieces.hpp"

namespace isokern::detail {

/// How a short-time transform cuts a signal. Segment t starts at sample t hop - length / 2.
struct Segments {
  /// Checks the options, and gives them their defaults.
  template <class Options>
  Segments(std::string_view operation, const Options& options, int64_t default_length,
           int64_t default_nfft = 0)
      : Segments(operation, options.weights, options.nperseg, options.noverlap, options.nfft, default_length,
                 default_nfft) {}

  int64_t count_for(int64_t samples) const;

  int64_t length;
  int64_t hop;
  int64_t nfft;

 private:
  Segments(std::string_view operation, const std::optional<Array>& weights, std::optional<int64_t> nperseg,
           std::optional<int64_t> noverlap, std::optional<int64_t> given_nfft, int64_t default_length,
           int64_t default_nfft);
};

/// A segment's weights, for signals of one dtype on one device.
struct Taper final : CachedTables {
  /// The `given` weights if there are any, else the named window, which is cached.
  static std::shared_ptr<const Taper> of(std::string_view operation, const dsp::Window& named,
                                         const std::optional<Array>& given, int64_t length,
                                         const Device& device, DType dtype);

  Taper(std::string_view operation, Array samples, const Device& device, DType dtype);
  int64_t bytes() const override { return window.size_bytes() + weights.size_bytes(); }

  Array window;  ///< float64, on the host.
  double sum;
  Array weights;  ///< On the device, with one for each part of a sample.
};

/// The stencil of stft() for a signal of `dtype`. A period is the bins of one segment.
std::unique_ptr<Stencil> analysis(const Device& device, const Segments& segments,
                                  std::shared_ptr<const Taper> taper, DType dtype);

}  // namespace isokern::detail
