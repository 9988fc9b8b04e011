#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "isokern/dsp/samples.hpp"
#include "isokern/reduce.hpp"

#pragma GCC visibility push(default)

// Signals are real or complex, in float32 or float64; integers become float64 first, and halves float32. A
// result is where the input is, and has the same bits on the CPU, CUDA and OpenCL.
namespace isokern::dsp {

/// The longest transform.
inline constexpr int64_t kMaxFftLength = int64_t{1} << 28;

/// The direction that is divided by n. `ortho` divides both by sqrt(n).
enum class Norm : uint8_t { backward, ortho, forward };

/// The Norm with this name; throws InvalidArgument if there is none.
Norm parse_norm(std::string_view name);

struct FftOptions {
  /// The length of the transform. The end of the axis is cut, or padded with zeros.
  std::optional<int64_t> n{};
  /// By default that of time, as Samples says.
  std::optional<int> axis{};
  Norm norm = Norm::backward;
  std::optional<Device> device{};
  /// It may be the input itself, and must not overlap it otherwise.
  std::optional<Array> out{};
};

/// X[k] = sum_j x[j] exp(-2 pi i jk/n) along an axis, in O(n log n) for every n. The error's 2-norm is
/// within (4 + 2 log2 n) u of the result's.
Samples fft(const Samples& input, const FftOptions& options = {});
Samples ifft(const Samples& input, const FftOptions& options = {});

/// The first n/2 + 1 bins of a real input's transform.
Samples rfft(const Samples& input, const FftOptions& options = {});

/// The real signal with these bins, of which m give n = 2(m - 1) by default. The imaginary part of bin 0
/// is ignored, as is that of bin n/2 when n is even.
Samples irfft(const Samples& input, const FftOptions& options = {});

struct FftnOptions {
  /// The length along each axis, as `n` above; -1 keeps the input's. Without `axes` they are the last axes'.
  std::optional<Shape> s{};
  /// By default all of a bare array, and that of time in Samples. For fft2() and its kin, the last two.
  Axes axes{};
  Norm norm = Norm::backward;
  std::optional<Device> device{};
  /// It may be the input itself, and must not overlap it otherwise.
  std::optional<Array> out{};
};

/// These have the bits of fft() or ifft() along each axis, from the last to the first.
Samples fftn(const Samples& input, const FftnOptions& options = {});
Samples ifftn(const Samples& input, const FftnOptions& options = {});
Samples fft2(const Samples& input, const FftnOptions& options = {});
Samples ifft2(const Samples& input, const FftnOptions& options = {});

/// rfft() along the axis that is named last, and then fftn() over the others; and the inverse of that.
Samples rfftn(const Samples& input, const FftnOptions& options = {});
Samples irfftn(const Samples& input, const FftnOptions& options = {});
Samples rfft2(const Samples& input, const FftnOptions& options = {});
Samples irfft2(const Samples& input, const FftnOptions& options = {});

/// The frequency of each bin of fft() or rfft(), for n samples that are `d` apart; in float64 on the host.
Array fftfreq(int64_t n, double d = 1);
Array rfftfreq(int64_t n, double d = 1);

struct ShiftOptions {
  /// By default all of a bare array, and that of time in Samples.
  Axes axes{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// Moves bin 0 to the place n/2, and back. The dtype stays.
Samples fftshift(const Samples& input, const ShiftOptions& options = {});
Samples ifftshift(const Samples& input, const ShiftOptions& options = {});

/// The least length from `target` on with no prime factor above 11, or above 5 if `real`, as in SciPy.
int64_t next_fast_len(int64_t target, bool real = false);

}  // namespace isokern::dsp

#pragma GCC visibility pop
