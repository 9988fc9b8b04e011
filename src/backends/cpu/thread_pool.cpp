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
using Duration = std::chrono::microseconds;

/// How long to poll before sleeping, for a thread that has `worked`. Waking one takes tens of microseconds,
/// and the members of a gang end further apart the longer they work.
Duration patience_after(Clock::duration worked) {
  return std::clamp(std::chrono::duration_cast<Duration>(worked) / 2, Duration(200), Duration(5000));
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
    start({}, true);
    thread_.join();
  }

  void start(const Member& member, bool is_needed) {
    member_ = member;
    state_ = is_needed ? State::needed : State::invited;
    ++calls_;
    if (sleepers_ > 0 || (is_needed && is_resting_)) wake();
  }

  /// Takes an invitation back, unless the worker has begun.
  void dismiss() { change_state(State::invited, State::idle); }

  std::exception_ptr finish(Duration patience) {
    const auto is_idle = [&] { return state_ == State::idle; };
    if (!spin_busily(is_idle, kLastTask) && !spin_until(is_idle, patience)) sleep_until(is_idle);
    return std::exchange(error_, nullptr);
  }

 private:
  enum class State : uint8_t { idle, invited, needed, busy };

  // About how long a worker that has its core takes to end a short task.
  static constexpr Duration kLastTask{50};
  // Where the core is contested, a worker gives it up between calls before the system takes it in the midst
  // of one, which would stall the caller.
  static constexpr Duration kTimeBetweenYields{300};
  // One that then has to wait longer than it worked only takes time from the caller. It rests for some times
  // as long as it waited, and meanwhile accepts only invitations to long calls.
  static constexpr Duration kShortestLoss{1000};
  static constexpr Duration kLongestRest{20'000};
  static constexpr Duration kLongCall{2000};
  static constexpr int kRestPerLoss = 5;

  // A worker that comes too late stays awake for a while all the same, since another call is likely.
  void serve() {
    uint64_t heard = 0;
    const auto is_called = [&] { return calls_ != heard; };
    for (Clock::time_point began = Clock::now(), yielded = began;;) {
      const Clock::time_point ended = Clock::now();
      if (ended - yielded > kTimeBetweenYields) {
        std::this_thread::yield();
        yielded = ended;
      }
      const Duration patience = patience_after(ended - began);
      const bool is_in_time = spin_until(is_called, patience);
      const Clock::duration lost = Clock::now() - ended - patience;
      if (lost > kShortestLoss && lost > ended - began) rest(lost * kRestPerLoss);
      if (!is_in_time) sleep_until(is_called);
      heard = calls_;
      began = Clock::now();
      if (!change_state(State::invited, State::busy) && !change_state(State::needed, State::busy)) continue;
      if (member_.body == nullptr) return;
      error_ = member_.run();
      state_ = State::idle;
      if (sleepers_ > 0) wake();
    }
  }

  bool change_state(State from, State to) { return state_.compare_exchange_strong(from, to); }

  // A sleeper has begun to wait once the lock is free. Holding it while signalling would make the sleeper,
  // which may take this thread's core, block again.
  void wake() {
    mutex_.lock();
    mutex_.unlock();
    changed_.notify_all();
  }

  template <class Ready>
  void sleep_until(const Ready& ready) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, ready);
    --sleepers_;
  }

  void rest(Clock::duration time) {
    std::unique_lock lock(mutex_);
    is_resting_ = true;
    const Clock::time_point end = Clock::now() + std::min<Clock::duration>(time, kLongestRest);
    for (uint64_t calls = calls_; Clock::now() < end; calls = calls_) {
      if (changed_.wait_for(lock, kLongCall, [&] { return state_ == State::needed; })) break;
      if (state_ == State::invited && calls_ == calls) break;
    }
    is_resting_ = false;
  }

  alignas(64) std::atomic<State> state_{State::idle};
  std::atomic<uint64_t> calls_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<bool> is_resting_{false};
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
  for (int rank = 1; rank < size; ++rank)
    workers[rank - 1]->start({&body, rank, size}, need != Need::punctual);
  const Clock::time_point began = Clock::now();
  std::exception_ptr first_error = Member{&body, 0, size}.run();
  const auto patience = patience_after(Clock::now() - began);
  for (const auto& worker : workers) worker->dismiss();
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
