#include "ops/selftest/signal_samples.hpp"

#include "core/dtypes.hpp"
#include "isokern/dsp/fft.hpp"
#include "isokern/dsp/filter.hpp"
#include "isokern/dsp/iir.hpp"
#include "isokern/dsp/iir_design.hpp"
#include "isokern/dsp/resample.hpp"
#include "isokern/dsp/spectra.hpp"
#include "isokern/dsp/stft.hpp"
#include "isokern/linear_scan.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/selftest/samples.hpp"

namespace isokern::detail {

std::vector<Sample> signal_samples(DType real) {
  const Array signal = random_array({110'003}, real, 8);
  const Array iq = random_array({30'001}, complex_dtype(real), 9);
  const auto taps = [=](int64_t count) { return random_array({count}, real, 10); };
  const auto convolution = [=](int64_t count) {
    return [=](const Device& on) { return dsp::convolve(signal, taps(count), {.device = on}); };
  };
  const auto image_convolution = [=](int64_t side) {
    return [=](const Device& on) {
      return dsp::convolve(signal.slice(0, 110'000).reshape({275, 400}),
                           taps(side * side).reshape({side, side}), {.device = on});
    };
  };

  return {
      {"fft", [=](On on) { return dsp::fft(iq, {.n = 11 * 8 * 7 * 5 * 3 * 3, .device = on}); }},
      {"ifft prime",
       [=](On on) { return dsp::ifft(iq, {.n = 307, .norm = dsp::Norm::ortho, .device = on}); }},
      {"rfft", [=](On on) { return dsp::rfft(signal, {.n = 2 * 125 * 4, .device = on}); }},
      {"irfft", [=](On on) { return dsp::irfft(iq, {.n = 2 * 81 * 2, .device = on}); }},
      {"irfft odd", [=](On on) { return dsp::irfft(iq, {.n = 45, .device = on}); }},
      {"convolve short", convolution(48)},
      {"convolve", convolution(1000)},
      {"convolve long", convolution(9000)},
      {"correlate complex", [=](On on) { return dsp::correlate(iq, iq.slice(0, 19), {.device = on}); }},
      {"filter partitioned",
       [=](On on) { return dsp::Filter(taps(700), {.latency = 100, .device = on}).process(signal); }},
      {"resample", [=](On on) { return dsp::resample_poly(iq, 6, 5, {.device = on}); }},
      {"fftn", [=](On on) { return dsp::fftn(iq.slice(0, 720).reshape({16, 45}), {.device = on}); }},
      {"convolve image", image_convolution(3)},
      {"convolve image large", image_convolution(9)},
      {"resample padded",
       [=](On on) { return dsp::resample_poly(iq, 6, 5, {.padtype = dsp::PadMode::line, .device = on}); }},
      {"sosfilt",
       [=](On on) {
         return dsp::sosfilt(rounded_to(dsp::cheby1(4, 1, {0.2}).sos(), real), signal, {.device = on});
       }},
      {"linear scan", [=](On on) { return linear_scan(taps(200), signal.slice(0, 200), {.device = on}); }},
      {"stft", [=](On on) { return dsp::stft(signal, {.nperseg = 200, .device = on}); }},
      {"welch", [=](On on) { return dsp::welch(signal, {.window = {"tukey", 0.5}, .device = on}); }},
      {"hilbert", [=](On on) { return dsp::hilbert(signal, {.n = 1000, .device = on}); }},
      {"istft", [=](On on) { return dsp::istft(iq.slice(0, 30'000).reshape({100, 300}), {.device = on}); }},
  };
}

bool is_near(const Array& actual, const Array& expected) {
  constexpr double kBound = 16 * 0x1p-24;
  double error = 0;
  double norm = 0;
  for (int64_t i = 0; i < expected.size_bytes() / 4; ++i) {
    const double wanted = static_cast<const float*>(expected.raw_data())[i];
    const double difference = static_cast<const float*>(actual.raw_data())[i] - wanted;
    error += difference * difference;
    norm += wanted * wanted;
  }
  return error <= kBound * kBound * norm;
}

}  // namespace isokern::detail
