#pragma once

#include <hwy/cache_control.h>

#include <chrono>
#include <thread>

namespace isokern::detail {

/// Polls `ready` for up to `patience` and returns whether it came true. After the first microseconds
/// it yields between polls, since the awaited thread may need this core.
template <class Ready>
bool spin_until(const Ready& ready, std::chrono::microseconds patience) {
  constexpr int kBusyPolls = 128;
  for (int poll = 0; poll < kBusyPolls; ++poll) {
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

}  // namespace isokern::detail
