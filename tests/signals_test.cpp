#include <cmath>
#include <complex>
#include <numbers>
#include <thread>

#include "ops/dsp/fft/plan.hpp"
#include "ops/dsp/tuning.hpp"
#include "ops/selftest/signal_samples.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

#ifdef __SSE__
#include <xmmintrin.h>
#endif

// What Python cannot reach; tests/python has the reference values and the properties.
namespace isokern::testing {
namespace {

TEST(Signals, HaveTheSameBitsOnEverySimdTarget) {
  for (const DType real : {DType::float32, DType::float64}) {
    for (const auto& sample : detail::signal_samples(real)) {
      const Array expected = sample.compute("serial");
      for_each_simd_target("cpu",
                           [&] { EXPECT_TRUE(same_bits(sample.compute("cpu"), expected)) << sample.name; });
    }
    for (const int64_t length : {1, 6, 13, 48, 49, 50, 54, 64, 121, 175, 512, 2187}) {
      const Array rows = random_array({19, length}, detail::complex_dtype(real), length);
      const Array expected = dsp::fft(rows, {.axis = -1});
      for_each_simd_target("cpu",
                           [&] { EXPECT_TRUE(same_bits(dsp::fft(rows, {.axis = -1}), expected)) << length; });
    }
  }
}

// Few lines go one by one, and more have a lane each. Neither count fills the vectors.
TEST(Signals, HaveTheSameBitsInAnyLayoutOnEverySimdTarget) {
  for (const DType real : {DType::float32, DType::float64}) {
    for (const int64_t length : {22, 58, 105, 256}) {
      for (const int64_t lines : {3, 21}) {
        const Array rows = random_array({lines, length}, real, length);
        const Array columns = rows.transpose().contiguous();
        const auto results = [&] {
          const Array bins = dsp::rfft(columns, {.axis = 0});
          return std::vector<Array>{dsp::rfft(rows, {.axis = 1}), bins,
                                    dsp::irfft(bins, {.n = length, .axis = 0}),
                                    dsp::irfft(bins.transpose().contiguous(), {.n = length, .axis = 1}),
                                    dsp::stft(rows, {.nperseg = length / 2, .axis = 1})};
        };
        const std::vector<Array> expected = results();
        EXPECT_TRUE(same_bits(expected[0].transpose().contiguous(), expected[1])) << length;
        EXPECT_TRUE(same_bits(expected[3].transpose().contiguous(), expected[2])) << length;
        for_each_simd_target("cpu", [&] {
          for (size_t k = 0; const Array& result : results())
            EXPECT_TRUE(same_bits(result, expected[k++])) << lines << " of " << length;
        });
      }
    }
  }
}

TEST(Signals, RunAlongTimeWhereThatIsKnown) {
  const Array bare = random_array({900, 2}, DType::float32, 1);
  const Array taps = random_array({70}, DType::float32, 2);
  const dsp::Signal sound{{bare, true}, 8000};
  const dsp::Samples room(taps.reshape({70, 1}), true);
  const Array wet = dsp::convolve(bare, taps, {.axis = 0});
  EXPECT_TRUE(same_bits(dsp::convolve(sound.samples, taps), wet));
  EXPECT_TRUE(same_bits(dsp::fft(dsp::convolve(sound, room)), dsp::fft(wet, {.axis = 0})));
  EXPECT_TRUE(same_bits(dsp::upfirdn(room, sound), dsp::upfirdn(taps, bare, {.axis = 0})));
  EXPECT_EQ(dsp::fft(dsp::resample_poly(sound, 1, 2), {.n = 7}).shape(), (Shape{7, 2}));
  EXPECT_EQ(dsp::istft(dsp::stft(sound), {.length = 900}).shape(), bare.shape());
  dsp::Filter filter(room, {.latency = 10});
  EXPECT_EQ(filter.process(sound.samples.slice(0, 25)).shape(), (Shape{20, 2}));
  EXPECT_TRUE(filter.flush().has_time_first());
  EXPECT_ERROR(dsp::fft(bare), InvalidArgument, "pass axis=0");
}

TEST(Signals, ShareOneLongLineAmongThreads) {
  for (const int64_t length : {1 << 17, 177'147, 70'001}) {
    const Array line = random_array({length}, DType::complex64, 1);
    const Array expected = dsp::fft(line, {.device = "serial"});
    const Array samples = dsp::irfft(line, {.n = 2 * length, .device = "serial"});
    const Array bins = dsp::rfft(samples, {.device = "serial"});
    for (const int count : {2, 5}) {
      set_threads(count);
      EXPECT_TRUE(same_bits(dsp::fft(line, {.device = "cpu"}), expected)) << length;
      EXPECT_TRUE(same_bits(dsp::irfft(line, {.n = 2 * length, .device = "cpu"}), samples)) << length;
      EXPECT_TRUE(same_bits(dsp::rfft(samples, {.device = "cpu"}), bins)) << length;
    }
    set_threads({});
  }
}

TEST(Signals, HaveTwiddlesWithinOneUnit) {
  for (const int64_t whole : {1, 8, 12, 1000, 4099, 1 << 28}) {
    for (uint64_t k = 0; k < 300; ++k) {
      const auto part = static_cast<int64_t>(detail::random_bits(whole, k) % whole);
      const long double angle = 2 * std::numbers::pi_v<long double> * part / whole;
      const auto [cosine, sine] = detail::point_at_fraction(part, whole);
      EXPECT_LE(std::abs(cosine - std::cos(angle)), 0x1p-53L) << part << '/' << whole;
      EXPECT_LE(std::abs(sine - std::sin(angle)), 0x1p-53L) << part << '/' << whole;
    }
  }
  EXPECT_EQ(detail::point_at_fraction(3, 12).cosine, 0);
  EXPECT_EQ(detail::point_at_half_turns(-7).sine, 0);
}

TEST(Signals, KeepABoundedNumberOfPlans) {
  const Array line = Array::from<std::complex<float>>({{1, 2}});
  std::vector<std::jthread> callers;
  callers.reserve(3);
  for (int caller = 0; caller < 3; ++caller) {
    callers.emplace_back([&] {
      for (int64_t n = 1; n < 100; ++n)
        EXPECT_LT(std::abs(dsp::fft(line, {.n = n}).to_vector<std::complex<float>>().back() -
                           std::complex<float>(1, 2)),
                  1e-5);
    });
  }
  callers.clear();
  EXPECT_EQ(detail::cached_plans(), detail::tuning::dsp::kMostPlans);
  shutdown();
  EXPECT_EQ(detail::cached_plans(), 0);
}

#ifdef __SSE__
TEST(Signals, IgnoreTheCallersRoundingMode) {
  const Array tiny = Array::from(std::vector<float>(100, 1e-42F));
  const auto results = [&] {
    shutdown();
    std::vector<std::string> digests = {digest(dsp::fft(tiny)),
                                        digest(dsp::convolve(tiny, Array::from<double>({1})))};
    for (const auto& sample : detail::signal_samples(DType::float32))
      digests.push_back(digest(sample.compute("serial")));
    return digests;
  };
  const std::vector<std::string> expected = results();
  const unsigned usual = _mm_getcsr();
  constexpr unsigned kDenormalsAreZero = 0x40;
  _mm_setcsr(usual | _MM_FLUSH_ZERO_ON | _MM_ROUND_UP | kDenormalsAreZero);
  const std::vector<std::string> actual = results();
  _mm_setcsr(usual);
  EXPECT_EQ(actual, expected);
}
#endif

class Filters : public DeviceTest {};
ISOKERN_ON(Filters, "cuda", "opencl");

TEST_P(Filters, TakeChunksOnAnyStreamAndFromTheHost) {
  const Array signal = random_array({600'000}, DType::float32, 1);
  const Array taps = random_array({900}, DType::float32, 2);
  for (const std::optional<int64_t> latency : {std::optional<int64_t>(), std::optional<int64_t>(300)}) {
    const Array expected = dsp::Filter(taps, {.latency = latency}).process(signal);
    dsp::Filter filter(taps, {.latency = latency, .device = device});
    int64_t done = 0;
    for (int64_t first = 0, turn = 0; first < signal.size(); ++turn) {
      const StreamScope scope{Stream(device)};
      const Array chunk =
          signal.slice(first, std::min(first + (turn == 3 ? 400'000 : 50'001), signal.size()));
      const Array part = filter.process(turn % 2 == 0 ? chunk.to(device) : chunk);
      EXPECT_TRUE(same_bits(part, expected.slice(done, done + part.size()))) << turn;
      first += chunk.size();
      done += part.size();
    }
    EXPECT_EQ(done, expected.size());
  }
}

}  // namespace
}  // namespace isokern::testing
