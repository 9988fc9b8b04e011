#include "ops/copula/tasks.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

namespace isokern::detail {
namespace {

struct Cancelled : std::exception {};

void poll_until_zero(const std::atomic<int>& busy) {
  // Most waits are short, and a sleep would add to them.
  constexpr int kYields = 4096;
  for (int64_t turn = 0; busy > 0; ++turn) {
    InterruptScope::poll();
    if (turn < kYields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
}

}  // namespace

void for_each_long_task(int threads, int64_t count, FunctionRef<void(int64_t, int)> body) {
  if (threads <= 1 || count <= 1) return for_each_task(1, count, body);
  std::atomic<int64_t> next{0};
  std::atomic<int> busy_workers{0};
  std::atomic<bool> is_cancelled{false};
  const auto check = [&] {
    if (is_cancelled) throw Cancelled();
  };
  const auto take_tasks = [&](int rank) {
    for (int64_t task = next++; task < count && !is_cancelled; task = next++) {
      InterruptScope::poll();
      body(task, rank);
    }
  };
  for_each_task(threads, std::min<int64_t>(threads, count), [&](int64_t, int rank) {
    std::exception_ptr error;
    busy_workers += static_cast<int>(rank != 0);
    try {
      if (rank == 0) {
        take_tasks(rank);
        poll_until_zero(busy_workers);
      } else {
        const InterruptScope scope(check);
        take_tasks(rank);
      }
    } catch (const Cancelled&) {
      // The cause is another thread's to report.
      error = nullptr;
    } catch (...) {
      is_cancelled = true;
      error = std::current_exception();
    }
    busy_workers -= static_cast<int>(rank != 0);
    if (error) std::rethrow_exception(error);
  });
}

}  // namespace isokern::detail
