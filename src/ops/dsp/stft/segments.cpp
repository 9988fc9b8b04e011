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

std::shared_ptr<const Taper> Taper::of(std::string_view operation, const dsp::Window& named,
                                       const std::optional<Array>& given, int64_t length,
                                       const Device& device, DType dtype) {
  if (given) {
    return std::make_shared<Taper>(operation, rows_of(given->to(Device()), DType::float64).reshape({length}),
                                   device, dtype);
  }
  const auto make = [&] {
    return std::make_unique<Taper>(operation, dsp::get_window(named, length), device, dtype);
  };
  return std::static_pointer_cast<const Taper>(
      cached_tables(device, {length, dtype, named.name, named.beta}, make));
}

Taper::Taper(std::string_view operation, Array samples, const Device& device, DType dtype)
    : window(std::move(samples)),
      sum(compensated_sum({window.data<double>(), static_cast<size_t>(window.size())})) {
  if (!std::isnormal(sum)) {
    throw InvalidArgument(
        fmt::format("{}: spectra are divided by the window's sum, and that is {}", operation, sum));
  }
  const Shape shape = {window.size(), is_complex(dtype) ? 2 : 1};
  weights = rounded_to(window, dtype).reshape({window.size(), 1}).broadcast_to(shape).contiguous().to(device);
}

int64_t Segments::count_for(int64_t samples) const { return ceil_div(samples - length % 2, hop) + 1; }

}  // namespace isokern::detail
