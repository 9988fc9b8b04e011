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
    state_ = State::called;
    ++calls_;
    wake();
  }

  /// Takes the call back, unless the worker has begun.
  void dismiss() { leave_called_for(State::idle); }

  std::exception_ptr finish(std::chrono::microseconds patience) {
    const auto is_idle = [&] { return state_ == State::idle; };
    if (!spin_busily(is_idle, kLastTask)) await(is_idle, patience);
    return std::exchange(error_, nullptr);
  }

 private:
  enum class State : uint8_t { idle, called, busy };

  // About how long a worker that has its core takes to end a short task.
  static constexpr std::chrono::microseconds kLastTask{50};

  // A worker that comes too late stays awake for a while all the same, since another call is likely.
  void serve() {
    uint64_t heard = 0;
    for (Clock::time_point began = Clock::now();;) {
      await([&] { return calls_ != heard; }, patience_after(began));
      heard = calls_;
      began = Clock::now();
      if (!leave_called_for(State::busy)) continue;
      if (member_.body == nullptr) return;
      error_ = member_.run();
      state_ = State::idle;
      wake();
    }
  }

  bool leave_called_for(State next) {
    State called = State::called;
    return state_.compare_exchange_strong(called, next);
  }

  void wake() {
    if (sleepers_ == 0) return;
    // The sleeper has begun to wait once the lock is free. Holding it while signalling would make the
    // sleeper, which may take this thread's core, block again.
    mutex_.lock();
    mutex_.unlock();
    changed_.notify_all();
  }

  template <class Ready>
  void await(const Ready& ready, std::chrono::microseconds patience) {
    if (spin_until(ready, patience)) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, ready);
    --sleepers_;
  }

  alignas(64) std::atomic<State> state_{State::idle};
  std::atomic<uint64_t> calls_{0};
  std::atomic<int> sleepers_{0};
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
  if (need == Need::punctual) {
    for (const auto& worker : workers) worker->dismiss();
  }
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
  if (closers_ > 0 && need != Need::all) return workers;
  if (need != Need::all) count = std::min(count, most_leased - leased_);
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
