#include <algorithm>
#include <chrono>
#include <thread>

#include "bench/suite.hpp"
#include "isokern/interrupt.hpp"
#include "isokern/stream.hpp"

namespace isokern::bench {

double time_on_host(const Device& device, const std::function<void()>& work) {
  fence(device);
  const auto start = std::chrono::steady_clock::now();
  work();
  fence(device);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> time_in_turns(const Device& device, const std::vector<Contender>& contenders) {
  constexpr int kTurns = 5;
  constexpr double kMillisecondsPerTurn = 30;
  const auto time = peers_on<Peers>(device).time;
  std::vector<std::vector<double>> samples(contenders.size());
  for (int turn = 0; turn < kTurns; ++turn) {
    for (size_t k = 0; k < contenders.size(); ++k) {
      check_interrupt();
      // The idle threads of the contender before spin for a while, and would take cores from this one.
      if (device.kind() == DeviceKind::cpu) std::this_thread::sleep_for(std::chrono::milliseconds(50));
      const double warm_up = time(device, contenders[k].run);
      const auto repeats = static_cast<int>(std::clamp(kMillisecondsPerTurn / warm_up, 3.0, 50.0));
      for (int repeat = 0; repeat < repeats; ++repeat) samples[k].push_back(time(device, contenders[k].run));
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& times : samples) {
    std::ranges::sort(times);
    medians.push_back(times[times.size() / 2]);
  }
  return medians;
}

}  // namespace isokern::bench
