#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "isokern/detail/function_ref.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/device.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {

/// The threads worth using on `device` for `work` units, if each should get at least `grain`.
int threads_for(const Device& device, int64_t work, int64_t grain);

/// Runs `body(rank, size)` on `size` real threads at once, the caller being rank 0, so members may
/// wait for each other. `size` is below `wanted` when other calls hold the workers. Every member
/// runs with default rounding and with subnormals. The exception of the lowest rank is rethrown.
void run_gang(int wanted, FunctionRef<void(int, int)> body);

/// The same on exactly `size` threads, however many are busy. Throws BackendError if the system has no more.
void run_whole_gang(int size, FunctionRef<void(int, int)> body);

/// Runs `body()` on this thread, in the floating-point mode of a gang.
template <class Body>
void with_standard_floats(const Body& body) {
  run_gang(1, [&](int, int) { body(); });
}

/// Runs `body(task, rank)` for each task in [0, count) on up to `threads` threads. After an
/// exception no more tasks start, and that of the lowest task is rethrown.
void for_each_task(int threads, int64_t count, FunctionRef<void(int64_t, int)> body);

/// Runs `body(begin, end)` for parts of [0, count) that are `grain` long, on the threads worth using.
template <class Body>
void for_each_part(const Device& device, int64_t count, int64_t grain, const Body& body) {
  for_each_task(threads_for(device, count, grain), ceil_div(count, grain),
                [&](int64_t task, int) { body(task * grain, std::min((task + 1) * grain, count)); });
}

/// Lets the members of a gang take numbered turns.
class Turns {
 public:
  /// Waits for `turn`; false if the work was abandoned instead.
  bool wait(int64_t turn) const;
  void pass() { current_.fetch_add(1, std::memory_order_release); }
  void abandon() { abandoned_.store(true); }

 private:
  alignas(64) std::atomic<int64_t> current_{0};
  std::atomic<bool> abandoned_{false};
};

/// While it lives, long calls on this thread run `check` between pieces of work. It stops them by throwing.
class InterruptScope {
 public:
  explicit InterruptScope(FunctionRef<void()> check);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  /// Runs this thread's check, if it has one.
  static void poll();

 private:
  FunctionRef<void()> check_;
  const InterruptScope* outer_;
};

}  // namespace isokern::detail

#pragma GCC visibility pop
