#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "isokern/dsp/samples.hpp"
#include "isokern/reduce.hpp"

#pragma GCC visibility push(default)

namespace isokern::dsp {

/// The longest filter or window.
inline constexpr int64_t kMaxTaps = 1 << 27;

/// Which outputs of F[k] = sum_j h[j] x[k - j] are wanted, for N samples and M taps.
enum class Mode : uint8_t {
  full,      ///< All N + M - 1.
  same,      ///< N, from F[(M - 1) / 2] on.
  valid,     ///< The |N - M| + 1 for which one operand lies within the other.
  circular,  ///< As `same`, for a signal that repeats. M must not exceed N.
};

enum class Method : uint8_t {
  automatic,  ///< Named "auto". It follows from the lengths and dtypes alone.
  direct,     ///< Adds the taps in order.
  fft,        ///< Overlap-save. Errors follow the loudest sample nearby.
};

/// These throw InvalidArgument for an unknown name.
Mode parse_mode(std::string_view name);
Method parse_method(std::string_view name);
std::string_view method_name(Method method);

struct ConvolveOptions {
  Mode mode = Mode::full;
  Method method = Method::automatic;
  /// An operand of one axis lies along this one. The other axes are a batch, and broadcast. By default it
  /// is that of time, as Samples says. But bare arrays of one rank that are both longer than 1 on an axis
  /// before the last are convolved over all axes, as in SciPy.
  std::optional<int> axis{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The result is complex if an operand is, and in float32 only if both are. It is where `signal` is.
/// Integers give exact float64, or throw InvalidArgument from 2^53 on. A NaN or an infinity spoils only the
/// outputs that it is part of.
Samples convolve(const Samples& signal, const Samples& taps, const ConvolveOptions& options = {});

/// The convolution with the taps reversed and conjugated.
Samples correlate(const Samples& signal, const Samples& taps, const ConvolveOptions& options = {});

struct FftconvolveOptions {
  /// `circular` is refused for bare arrays.
  Mode mode = Mode::full;
  /// By default all of bare arrays, and that of time in Samples. The others broadcast.
  Axes axes{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// convolve() over any axes of two arrays of one rank, by the method `automatic`. `same` gives the shape of
/// `in1`, and an empty operand an empty vector. Over several axes, transforms may spread a NaN or an infinity
/// along the rows that it reaches.
Samples fftconvolve(const Samples& in1, const Samples& in2, const FftconvolveOptions& options = {});
/// The same, since fftconvolve() works in blocks too.
Samples oaconvolve(const Samples& in1, const Samples& in2, const FftconvolveOptions& options = {});

/// The method that convolve() and correlate() use for these arguments: never `automatic`.
Method choose_conv_method(const Samples& signal, const Samples& taps, const ConvolveOptions& options = {});

/// The lag of each output of correlate(), as int64. At lag L it is sum_j x[j + L] conj(h[j]).
Array correlation_lags(int64_t signal_length, int64_t taps_length, Mode mode = Mode::full);

}  // namespace isokern::dsp

#pragma GCC visibility pop
