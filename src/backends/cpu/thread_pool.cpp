#include "backends/cpu/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>
#include <utility>

#include "backends/cpu/float_mode.hpp"
#include "backends/cpu/spin.hpp"
#include "isokern/device.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

thread_local int gang_depth = 0;

using Clock = std::chrono::steady_clock;

/// How long to poll before sleeping, for a thread that has worked since `start`. Waking one takes tens of
/// microseconds, and the members of a gang end further apart the longer they work.
std::chrono::microseconds patience_after(Clock::time_point start) {
  using std::chrono::microseconds;
  return std::clamp(std::chrono::duration_cast<microseconds>(Clock::now() - start) / 2, microseconds(200),
                    microseconds(5000));
}

struct Member {
  const FunctionRef<void(int, int)>* body = nullptr;
  int rank = 0;
  int size = 0;

  std::exception_ptr run() const {
    const StandardFloatMode float_mode;
    std::exception_ptr error;
    ++gang_depth;
    try {
      (*body)(rank, size);
    } catch (...) {
      error = std::current_exception();
    }
    --gang_depth;
    return error;
  }
};

}  // namespace

class ThreadPool::Worker {
 public:
  Worker() : thread_([this] { serve(); }) {}
  ~Worker() {
    start({});
    thread_.join();
  }

  void start(const Member& member) {
    member_ = member;
    set_busy(true);
  }

  std::exception_ptr finish(std::chrono::microseconds patience) {
    await_busy(false, patience);
    return std::exchange(error_, nullptr);
  }

 private:
  void serve() {
    for (Clock::time_point began = Clock::now();;) {
      await_busy(true, patience_after(began));
      if (member_.body == nullptr) return;
      began = Clock::now();
      error_ = member_.run();
      set_busy(false);
    }
  }

  void set_busy(bool busy) {
    const std::scoped_lock lock(mutex_);
    busy_.store(busy, std::memory_order_release);
    changed_.notify_all();
  }

  void await_busy(bool busy, std::chrono::microseconds patience) {
    const auto ready = [&] { return busy_.load(std::memory_order_acquire) == busy; };
    if (spin_until(ready, patience)) return;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, ready);
  }

  alignas(64) std::atomic<bool> busy_{false};
  Member member_;
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread thread_;
};

ThreadPool::ThreadPool() = default;
ThreadPool::~ThreadPool() = default;

void ThreadPool::run(int wanted, FunctionRef<void(int, int)> body, Need need) {
  Workers workers = lease(wanted - 1, need);
  if (need == Need::all && std::ssize(workers) < wanted - 1) {
    give_back(workers);
    throw BackendError("the system has too few threads for this team; use a smaller one");
  }
  const int size = static_cast<int>(workers.size()) + 1;
  for (int rank = 1; rank < size; ++rank) workers[rank - 1]->start({&body, rank, size});
  const Clock::time_point began = Clock::now();
  std::exception_ptr first_error = Member{&body, 0, size}.run();
  const auto patience = patience_after(began);
  for (const auto& worker : workers) {
    const std::exception_ptr error = worker->finish(patience);
    if (!first_error) first_error = error;
  }
  give_back(workers);
  if (first_error) std::rethrow_exception(first_error);
}

void ThreadPool::close() {
  if (gang_depth > 0) throw InvalidArgument("shutdown cannot be called from inside a parallel loop");
  std::unique_lock lock(mutex_);
  ++closers_;
  returned_.wait(lock, [&] { return leased_ == 0; });
  --closers_;
  idle_.clear();
}

ThreadPool::Workers ThreadPool::lease(int count, Need need) {
  Workers workers;
  workers.reserve(count);
  const int most_leased = threads() - 1;
  const std::scoped_lock lock(mutex_);
  if (closers_ > 0 && need == Need::any) return workers;
  if (need == Need::any) count = std::min(count, most_leased - leased_);
  for (; std::ssize(workers) < count && !idle_.empty(); idle_.pop_back()) {
    workers.push_back(std::move(idle_.back()));
  }
  try {
    while (std::ssize(workers) < count) workers.push_back(std::make_unique<Worker>());
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The system has no more threads to give; a smaller gang gets the same result.
  }
  leased_ += static_cast<int>(workers.size());
  return workers;
}

void ThreadPool::give_back(Workers& workers) {
  const std::scoped_lock lock(mutex_);
  leased_ -= static_cast<int>(workers.size());
  // In reverse, so that the next call gives each rank to the thread whose cache holds its data.
  for (; !workers.empty(); workers.pop_back()) idle_.push_back(std::move(workers.back()));
  returned_.notify_all();
}

}  // namespace isokern::detail
