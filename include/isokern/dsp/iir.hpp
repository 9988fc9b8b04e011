#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "isokern/dsp/samples.hpp"

#pragma GCC visibility push(default)

// Recursive filters, with SciPy's coefficients and states. An output's bits depend on the samples up to it
// alone, and not on the device, the batch or the chunks. Coefficients are read on the host.
namespace isokern::dsp {

struct IirOptions {
  /// By default that of time, as Samples says.
  std::optional<int> axis{};
  std::optional<Device> device{};
  /// It must not overlap the signal.
  std::optional<Array> out{};
};

struct Filtered {
  Samples samples;
  /// The state after the last sample, in the form of `zi`.
  Array zf;
};

/// Runs a cascade of second-order sections, each a row (b0, b1, b2, 1, a1, a2) of `sos`.
Samples sosfilt(const Array& sos, const Samples& signal, const IirOptions& options = {});
/// `zi` has an axis for the sections, and then the signal's with 2 in place of its length.
Filtered sosfilt(const Array& sos, const Samples& signal, const Array& zi, const IirOptions& options);

/// Runs the filter whose transfer function has the numerator `b` and the denominator `a`.
Samples lfilter(const Array& b, const Array& a, const Samples& signal, const IirOptions& options = {});
/// `zi` has the signal's axes, with the filter's order in place of its length. The others may have one item.
Filtered lfilter(const Array& b, const Array& a, const Samples& signal, const Array& zi,
                 const IirOptions& options);

/// The states that a constant input of 1 leads to, on the host.
Array sosfilt_zi(const Array& sos);
Array lfilter_zi(const Array& b, const Array& a);

/// How a signal goes on past its ends: mirrored in its end points, mirrored at them, or staying at them.
enum class Extension : uint8_t { odd, even, constant, none };

struct FiltfiltOptions {
  std::optional<int> axis{};
  Extension padtype = Extension::odd;
  /// The samples that are added at each end; by default three times the filter's taps.
  std::optional<int64_t> padlen{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// Filters forward and then backward, which leaves no delay.
Samples sosfiltfilt(const Array& sos, const Samples& signal, const FiltfiltOptions& options = {});
Samples filtfilt(const Array& b, const Array& a, const Samples& signal, const FiltfiltOptions& options = {});

struct DecimateOptions {
  /// The filter's order: by default 8, or for a FIR filter 20 times the factor.
  std::optional<int64_t> n{};
  /// A Hamming window's filter in place of Chebyshev's.
  bool fir = false;
  std::optional<int> axis{};
  bool zero_phase = true;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// Every `factor`-th sample, after a low-pass filter in the signal's precision.
Samples decimate(const Samples& signal, int64_t factor, const DecimateOptions& options = {});

struct SosFilterOptions {
  std::optional<int> axis{};
  /// By default that of the first chunk.
  std::optional<Device> device{};
};

/// sosfilt() of a signal that arrives in chunks. However they are cut, the outputs have the bits of one call.
/// Use it from one thread at a time.
class SosFilter {
 public:
  explicit SosFilter(const Array& sos, const SosFilterOptions& options = {});
  ~SosFilter();
  SosFilter(SosFilter&&) noexcept;
  SosFilter& operator=(SosFilter&&) noexcept;

  /// An output for each sample, where the chunk is. Its dtype and its other extents must be those of the
  /// first chunk.
  Samples process(const Samples& chunk, const std::optional<Array>& out = {});

  /// Forgets the signal so far.
  void reset();

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

}  // namespace isokern::dsp

#pragma GCC visibility pop
