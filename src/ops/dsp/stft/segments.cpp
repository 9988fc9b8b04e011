#include "ops/dsp/stft/segments.hpp"

#include <cmath>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/dsp/fft.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::detail {

Segments::Segments(std::string_view operation, const std::optional<Array>& weights,
                   std::optional<int64_t> nperseg, std::optional<int64_t> noverlap,
                   std::optional<int64_t> given_nfft, int64_t default_length, int64_t default_nfft)
    : length(checked_range<int64_t>(operation, "nperseg",
                                    nperseg.value_or(weights ? weights->size() : default_length), 1,
                                    dsp::kMaxTaps)),
      hop(length -
          checked_range<int64_t>(operation, "noverlap", noverlap.value_or(length / 2), 0, length - 1)),
      nfft(checked_range<int64_t>(operation, "nfft", given_nfft.value_or(std::max(length, default_nfft)),
                                  length, dsp::kMaxFftLength)) {
  if (weights && (weights->shape() != Shape{length} || is_complex(weights->dtype()))) {
    throw InvalidArgument(fmt::format("{}: the window must be {} real numbers, not {} of shape {}", operation,
                                      length, dtype_name(weights->dtype()), format_shape(weights->shape())));
  }
}

int64_t Segments::length_within(std::string_view operation, const std::optional<Array>& weights,
                                std::optional<int64_t> nperseg, int64_t samples) {
  if (samples == 0)
    throw InvalidArgument(fmt::format("{}: the signal has no elements along the axis", operation));
  if (!weights) return std::min(nperseg.value_or(kDefaultSegment), samples);
  if (weights->size() <= samples) return nperseg.value_or(weights->size());
  throw InvalidArgument(fmt::format("{}: the window has {} samples, and the signal only {}", operation,
                                    weights->size(), samples));
}

int64_t Segments::count_for(int64_t samples, bool padded) const {
  const int64_t spare = samples + 2 * lead - length;
  return (padded ? ceil_div(std::max<int64_t>(spare, 0), hop) : floor_div(spare, hop)) + 1;
}

double sample_rate(std::string_view operation, std::optional<double> fs, std::optional<double> rate) {
  const double value = fs.value_or(rate.value_or(1));
  if (value > 0 && std::isfinite(value)) return value;
  throw InvalidArgument(fmt::format("{}: fs must be a positive number, not {}", operation, value));
}

std::shared_ptr<const Taper> Taper::of(const dsp::Window& named, const std::optional<Array>& given,
                                       int64_t length, const Device& device, DType dtype) {
  if (given) {
    return std::make_shared<Taper>(rows_of(given->to(Device()), DType::float64).reshape({length}), device,
                                   dtype);
  }
  const auto make = [&] { return std::make_unique<Taper>(dsp::get_window(named, length), device, dtype); };
  return std::static_pointer_cast<const Taper>(cached_tables(device, {length, dtype, named}, make));
}

Taper::Taper(Array samples, const Device& device, DType dtype)
    : window(std::move(samples)),
      sum(compensated_sum({window.data<double>(), static_cast<size_t>(window.size())})) {
  std::vector<double> squares = window.to_vector<double>();
  with_standard_floats([&] {
    for (double& weight : squares) weight *= weight;
  });
  sum_of_squares = compensated_sum(squares);
  const Shape shape = {window.size(), is_complex(dtype) ? 2 : 1};
  weights = rounded_to(window, dtype).reshape({window.size(), 1}).broadcast_to(shape).contiguous().to(device);
}

double Taper::gain(std::string_view operation, dsp::Scaling scaling, double fs) const {
  const bool is_density = scaling == dsp::Scaling::density;
  double divisor = sum;
  if (is_density) with_standard_floats([&] { divisor = std::sqrt(fs * sum_of_squares); });
  if (std::isnormal(divisor)) return divisor;
  throw InvalidArgument(
      fmt::format("{}: spectra are divided by {}, and that is {}", operation,
                  is_density ? "the root of fs times the window's energy" : "the window's sum", divisor));
}

double Taper::scale(std::string_view operation, dsp::Scaling scaling, double fs) const {
  double reciprocal = 0;
  with_standard_floats([&] { reciprocal = 1 / gain(operation, scaling, fs); });
  return reciprocal;
}

}  // namespace isokern::detail
