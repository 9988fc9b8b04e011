#pragma once

#include <cstdint>
#include <memory>

#include "isokern/dsp/convolve.hpp"
#include "ops/dsp/convolve/integers.hpp"
#include "ops/dsp/pieces.hpp"

// The ways to convolve. `taps` is a contiguous matrix in the result's precision, with one row for all or one
// for each, and `dtype` is the result's.
namespace isokern::detail {

/// For the signal length of a stream.
inline constexpr int64_t kEndless = int64_t{1} << 40;

/// The one rule behind `automatic`.
dsp::Method method_for(int64_t samples, DType signal, int64_t taps, DType taps_dtype);

/// The stencil of `direct` or `fft` for a signal of this length, which is exact for integers.
std::unique_ptr<Stencil> convolution(const Device& device, dsp::Method method, const Array& taps,
                                     const OperandTypes& types, int64_t samples);

struct Rates {
  int64_t up = 1;
  int64_t down = 1;
  int64_t offset = 0;  ///< Of output 0 in the convolution at the higher rate.
};

std::unique_ptr<Stencil> polyphase(const Device& device, const Array& taps, const Rates& rates = {});

std::unique_ptr<Stencil> overlap_save(const Device& device, const Array& taps, DType dtype, int64_t samples);

/// The outputs that overlap_save() makes at a time.
int64_t overlap_save_period(int64_t taps, DType dtype, int64_t samples);

/// This keeps spectra of each of `rows` signals, so it must be given every period, and each once.
std::unique_ptr<Stencil> partitioned(const Device& device, const Array& taps, DType dtype, int64_t rows,
                                     int64_t block);

}  // namespace isokern::detail
