#include "isokern/detail/threads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <utility>

#include "backends/cpu/float_mode.hpp"
#include "backends/cpu/spin.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "core/platform.hpp"
#include "core/process_local.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern {
namespace {

constexpr int kMostThreads = 1024;

std::atomic<int> chosen_threads{0};
thread_local const detail::InterruptScope* innermost_interrupt = nullptr;

struct Cores {
  int count = detail::platform::usable_cores();
};

}  // namespace

int threads() {
  if (const int chosen = chosen_threads; chosen > 0) return chosen;
  const int cores = std::min(detail::process_local<Cores>().count, kMostThreads);
  const char* text = std::getenv("ISOKERN_THREADS");
  if (text == nullptr || detail::trimmed(text).empty()) return cores;
  const int64_t cap = detail::parse_integer(detail::trimmed(text)).value_or(0);
  if (cap < 1) {
    throw InvalidArgument(
        fmt::format("ISOKERN_THREADS must be a whole number of at least 1, not {}", detail::quoted(text)));
  }
  return static_cast<int>(std::min<int64_t>(cap, cores));
}

void set_threads(std::optional<int> count) {
  if (count && (*count < 1 || *count > kMostThreads)) {
    throw InvalidArgument(fmt::format("the thread count must be from 1 to {}, not {}", kMostThreads, *count));
  }
  chosen_threads = count.value_or(0);
}

namespace detail {

int threads_for(const Device& device, int64_t work, int64_t grain) {
  if (device.kind() == DeviceKind::serial || work / 2 < grain) return 1;
  return static_cast<int>(std::min<int64_t>(threads(), work / grain));
}

void run_gang(int wanted, FunctionRef<void(int, int)> body) {
  if (wanted > 1) return process_local<ThreadPool>().run(wanted, body, ThreadPool::Need::any);
  const StandardFloatMode float_mode;
  body(0, 1);
}

void run_whole_gang(int size, FunctionRef<void(int, int)> body) {
  process_local<ThreadPool>().run(size, body, ThreadPool::Need::all);
}

void for_each_task(int threads, int64_t count, FunctionRef<void(int64_t, int)> body) {
  std::atomic<int64_t> next{0};
  std::mutex mutex;
  int64_t failed_task = count;
  std::exception_ptr error;
  const auto take_tasks = [&](int rank, int) {
    for (int64_t task = next++; task < count; task = next++) {
      try {
        if (task > 0) InterruptScope::poll();
        body(task, rank);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (task < failed_task) error = std::current_exception();
        failed_task = std::min(failed_task, task);
      }
    }
  };
  if (const auto wanted = static_cast<int>(std::min<int64_t>(threads, count)); wanted > 1) {
    process_local<ThreadPool>().run(wanted, take_tasks, ThreadPool::Need::punctual);
  } else {
    run_gang(1, take_tasks);
  }
  if (error) std::rethrow_exception(error);
}

bool Turns::wait(int64_t turn) const {
  wait_until([&] { return current_.load(std::memory_order_acquire) == turn || abandoned_; });
  return !abandoned_;
}

InterruptScope::InterruptScope(FunctionRef<void()> check)
    : check_(check), outer_(std::exchange(innermost_interrupt, this)) {}

InterruptScope::~InterruptScope() { innermost_interrupt = outer_; }

void InterruptScope::poll() {
  if (innermost_interrupt != nullptr) innermost_interrupt->check_();
}

}  // namespace detail
}  // namespace isokern
