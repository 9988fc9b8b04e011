#include <future>
#include <thread>

#include "ops/selftest/copula_samples.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace isokern::testing {
namespace {

class Faults : public DeviceTest {
 protected:
  static constexpr int kKinds = 7;

  /// One operation of each kind, at a size that `variant` sets, so that callers also race to make plans.
  std::string result_of(int kind, int variant, const Device& memory) const {
    const int64_t length = 40'000 + 1000 * variant;
    const Array values = detail::random_probabilities({length}, DType::float32, 1).to(memory);
    switch (kind % kKinds) {
      case 0: return digest(scan(values, {.device = device}));
      case 1: return digest(sum(values, {.exact = true, .device = device}));
      case 2:
        return digest(events::voxel_grid(detail::random_events(length, {64, 48}, 9000, 2).to(memory),
                                         {.device = device}));
      case 3: return digest(dsp::rfft(values.reshape({length / 1000, 1000}), {.device = device}));
      case 4: return digest(dsp::convolve(values, values.slice(0, 200 + variant), {.device = device}));
      case 5: return digest(copula::gaussian_pair(values, values, 0.3, {.device = device}).log_pdf);
      default:
        return is_available(device.name(), DType::float64)
                   ? digest(vine.sample(500 + variant, {.device = device}))
                   : "";
    }
  }

  const copula::Vine vine = detail::mixed_vine(4);
};
ISOKERN_ON_EVERY_DEVICE(Faults);

TEST_P(Faults, EightThreadsCallAtOnce) {
  constexpr int kCallers = 8;
  const auto results_of = [&](int caller) {
    std::vector<std::string> results(kKinds);
    for (int step = 0; step < kKinds; ++step)
      results[step] = result_of(caller + step, caller % 3, caller % 2 == 0 ? device : Device());
    return results;
  };
  shutdown();
  std::vector<std::future<std::vector<std::string>>> callers(kCallers);
  for (int caller = 0; caller < kCallers; ++caller)
    callers[caller] = std::async(std::launch::async, results_of, caller);
  for (const auto& caller : callers) caller.wait();
  for (int caller = 0; caller < kCallers; ++caller) EXPECT_EQ(callers[caller].get(), results_of(caller));
}

TEST_P(Faults, ShutdownComesDuringCalls) {
  for (int kind = 0; kind < kKinds; ++kind) {
    const std::string expected = result_of(kind, 0, Device());
    // A shutdown drops compiled programs, so more of them would only measure the compiler.
    const std::jthread closer([] {
      for (int pause_us = 50; pause_us < 4000; pause_us *= 4) {
        std::this_thread::sleep_for(std::chrono::microseconds(pause_us));
        shutdown();
      }
    });
    for (const Device& memory : {Device(), device, Device(), device})
      EXPECT_EQ(result_of(kind, 0, memory), expected) << kind;
  }
}

TEST(FullGpu, RefusesACallAndTakesItLater) {
  ISOKERN_NEEDS_CUDA();
  const Array input = random_array({1 << 26}, DType::uint32, 1).to("cuda");
  std::vector<Array> ballast;
  const auto fill = [&](int64_t bytes) {
    while (true) ballast.push_back(Array::empty({bytes}, DType::uint8, "cuda"));
  };
  EXPECT_THROW(fill(int64_t{4} << 30), OutOfMemory);
  EXPECT_THROW(fill(64 << 20), OutOfMemory);
  EXPECT_THROW(scan(input), OutOfMemory);
  ballast.clear();
  EXPECT_TRUE(same_bits(scan(input), scan(input.to(Device()))));
}

}  // namespace
}  // namespace isokern::testing
