#pragma once

#include <hwy/cache_control.h>

#include <chrono>
#include <thread>

#include "backends/tuning.hpp"

namespace isokern::detail {

/// Polls `ready` for up to `patience` and returns whether it came true. It keeps the core, which on a busy
/// machine a yield would give away for milliseconds.
template <class Ready>
bool spin_busily(const Ready& ready, std::chrono::microseconds patience) {
  if (ready()) return true;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  do {
    hwy::Pause();
    if (ready()) return true;
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

/// The same, but after the first microseconds it yields between polls, since the awaited thread may need this
/// core.
template <class Ready>
bool spin_until(const Ready& ready, std::chrono::microseconds patience) {
  for (int poll = 0; poll < tuning::cpu::kBusyPolls; ++poll) {
    if (ready()) return true;
    hwy::Pause();
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

/// For a wait that nobody ends with a signal.
template <class Ready>
void wait_until(const Ready& ready) {
  while (!spin_until(ready, std::chrono::milliseconds(2)))
    std::this_thread::sleep_for(std::chrono::microseconds(50));
}

}  // namespace isokern::detail
