#include "ops/dsp/stft/segments.hpp"

#include <cmath>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/dsp/fft.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::detail {

Segments::Segments(std::string_view operation, const std::optional<Array>& weights,
                   std::optional<int64_t> nperseg, std::optional<int64_t> noverlap,
                   std::optional<int64_t> given_nfft, int64_t default_length, int64_t default_nfft)
    : length(checked_range<int64_t>(
          operation, "nperseg", nperseg.value_or(weights ? weights->size() : default_length), 1, kMostTaps)),
      hop(length -
          checked_range<int64_t>(operation, "noverlap", noverlap.value_or(length / 2), 0, length - 1)),
      nfft(checked_range<int64_t>(operation, "nfft", given_nfft.value_or(std::max(length, default_nfft)),
                                  length, dsp::kMaxFftLength)) {
  if (weights && (weights->shape() != Shape{length} || is_complex(weights->dtype()))) {
    throw InvalidArgument(fmt::format("{}: the window must be {} real numbers, not {} of shape {}", operation,
                                      length, dtype_name(weights->dtype()), format_shape(weights->shape())));
  }
}

Taper::Taper(std::string_view operation, const dsp::Window& named, const std::optional<Array>& weights,
             int64_t length)
    : window(weights ? rows_of(weights->to(Device()), DType::float64).reshape({length})
                     : dsp::get_window(named, length)),
      sum(compensated_sum({window.data<double>(), static_cast<size_t>(length)})) {
  if (!std::isnormal(sum)) {
    throw InvalidArgument(
        fmt::format("{}: spectra are divided by the window's sum, and that is {}", operation, sum));
  }
}

int64_t Segments::count_for(int64_t samples) const { return ceil_div(samples - length % 2, hop) + 1; }

Array Taper::weights_for(const Device& device, DType dtype) const {
  const int64_t length = window.size();
  const int64_t parts = is_complex(dtype) ? 2 : 1;
  return rounded_to(window, dtype).reshape({length, 1}).broadcast_to({length, parts}).contiguous().to(device);
}

}  // namespace isokern::detail
