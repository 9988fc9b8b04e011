#include "backends/cpu/thread_pool.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <exception>
#include <span>
#include <system_error>
#include <thread>
#include <utility>

#include "backends/cpu/float_mode.hpp"
#include "backends/cpu/scheduler.hpp"
#include "backends/cpu/spin.hpp"
#include "backends/tuning.hpp"
#include "isokern/device.hpp"
#include "isokern/error.hpp"

// Calls often find every core taken: after a call of PyTorch's, its idle threads spin for milliseconds. The
// system then lets a thread that wakes go first, and one that yields go last. So workers never yield, and
// soon sleep, which also leaves the cores to the caller's next library.
namespace isokern::detail {
namespace {

thread_local int gang_depth = 0;

/// The latest gang that had a member on each core. With no core idle, the system wakes a worker where it last
/// ran or beside its waker, and would leave two members on one core.
class Seats {
 public:
  uint64_t new_gang() { return ++gangs_; }

  /// False if another member has this thread's core.
  bool take(uint64_t gang) {
    const int core = scheduler::current_core();
    return core < 0 || seats_[core].gang.exchange(gang, std::memory_order_relaxed) != gang;
  }

  /// Members of the gang before may still be on their way to their cores, so those come last.
  void move_to_free_one(std::thread::native_handle_type self, uint64_t gang) {
    for (const uint64_t since : {gang - 1, gang}) {
      const auto is_free = [&](int core) {
        return seats_[core].gang.load(std::memory_order_relaxed) < since;
      };
      if (scheduler::move_thread(self, is_free)) break;
    }
    take(gang);
  }

 private:
  struct alignas(64) Seat {
    std::atomic<uint64_t> gang{0};
  };

  std::atomic<uint64_t> gangs_{0};
  std::array<Seat, scheduler::kMostCores> seats_;
};

constinit Seats seats;

}  // namespace

/// One call's threads. It lives until the last has ended.
class ThreadPool::Gang {
 public:
  Gang(FunctionRef<void(int, int)> body, const Workers& workers) : body_(body), workers_(workers) {}

  std::exception_ptr run_member(int rank) {
    if (rank > 0) wake_sleepers(tuning::cpu::kWokenByWorker);
    const StandardFloatMode float_mode;
    std::exception_ptr error;
    ++gang_depth;
    try {
      body_(rank, static_cast<int>(workers_.size()) + 1);
    } catch (...) {
      error = std::current_exception();
    }
    --gang_depth;
    return error;
  }

  void start_workers(bool are_needed);
  void await_workers() const;

 private:
  void wake_sleepers(int count);

  FunctionRef<void(int, int)> body_;
  std::span<const std::unique_ptr<Worker>> workers_;
  /// Those from here on may be asleep. None is woken before all have been called.
  std::atomic<size_t> unwoken_{workers_.size()};
};

class ThreadPool::Worker {
 public:
  Worker() : thread_([this] { serve(); }) {}
  ~Worker() {
    call(nullptr, 0, 0, true);
    wake_if_asleep();
    thread_.join();
  }

  void call(Gang* gang, uint64_t number, int rank, bool is_needed) {
    gang_ = gang;
    rank_ = rank;
    state_ = is_needed ? State::needed : State::invited;
    latest_gang_ = number;
  }

  // A sleeper has begun to wait once the lock is free. Holding it while signalling would make the sleeper,
  // which may take this thread's core, block again.
  bool wake_if_asleep() {
    if (sleepers_ == 0) return false;
    mutex_.lock();
    mutex_.unlock();
    changed_.notify_all();
    return true;
  }

  /// Takes an invitation back, unless the worker has begun.
  void dismiss() { change_state(State::invited, State::idle); }

  bool is_idle() const { return state_ == State::idle; }
  void await_idle() {
    if (!is_idle()) sleep_until([&] { return is_idle(); });
  }
  std::exception_ptr take_error() { return std::exchange(error_, nullptr); }

  /// Whether it has work, and has had no core since this was last asked.
  bool has_stalled() {
    if (is_idle()) return false;
    const std::chrono::nanoseconds time = scheduler::time_on_cores(thread_.native_handle());
    return std::exchange(time_on_cores_, time) == time && time.count() >= 0 && !is_idle();
  }

  bool bring_to_this_core() {
    const std::unique_lock lock(moving_, std::try_to_lock);
    const int own = scheduler::current_core();
    return lock && scheduler::move_thread(thread_.native_handle(), [&](int core) { return core == own; });
  }

 private:
  enum class State : uint8_t { idle, invited, needed, busy };

  // A worker that comes too late finds a core and polls all the same, since another call is likely.
  void serve() {
    scheduler::ask_for_turns_of(tuning::cpu::kWorkerTurn);
    uint64_t heard = kNoGang;
    const auto is_called = [&] { return latest_gang_ != heard; };
    for (bool polls = true;;) {
      if (!polls || !spin_busily(is_called, tuning::cpu::kWorkerPatience)) sleep_until(is_called);
      heard = latest_gang_;
      if (heard != 0 && !seats.take(heard)) {
        const std::scoped_lock lock(moving_);
        seats.move_to_free_one(thread_.native_handle(), heard);
      }
      polls = true;
      if (!change_state(State::invited, State::busy) && !change_state(State::needed, State::busy)) continue;
      if (gang_ == nullptr) return;
      error_ = gang_->run_member(rank_);
      state_ = State::idle;
      // A caller that sleeps may have lent this core.
      polls = !wake_if_asleep();
    }
  }

  bool change_state(State from, State to) { return state_.compare_exchange_strong(from, to); }

  template <class Ready>
  void sleep_until(const Ready& ready) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, ready);
    --sleepers_;
  }

  static constexpr uint64_t kNoGang = UINT64_MAX;

  alignas(64) std::atomic<State> state_{State::idle};
  std::atomic<uint64_t> latest_gang_{kNoGang};
  std::atomic<int> sleepers_{0};
  Gang* gang_ = nullptr;
  int rank_ = 0;
  std::exception_ptr error_;
  std::chrono::nanoseconds time_on_cores_{-1};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::mutex moving_;
  std::thread thread_;
};

void ThreadPool::Gang::start_workers(bool are_needed) {
  const uint64_t number = seats.new_gang();
  seats.take(number);
  for (int rank = 0; const auto& worker : workers_) worker->call(this, number, ++rank, are_needed);
  unwoken_ = 0;
  wake_sleepers(INT_MAX);
}

void ThreadPool::Gang::wake_sleepers(int count) {
  while (count > 0 && unwoken_ < workers_.size()) {
    if (const size_t next = unwoken_++; next < workers_.size() && workers_[next]->wake_if_asleep()) --count;
  }
}

// A worker that lost its core in the midst of a task would wait a whole turn for it, so it gets the caller's.
void ThreadPool::Gang::await_workers() const {
  for (const auto& worker : workers_) worker->dismiss();
  const auto are_idle = [&] { return std::ranges::all_of(workers_, &Worker::is_idle); };
  for (int look = 0; look < tuning::cpu::kMostLooks; ++look) {
    if (spin_busily(are_idle, tuning::cpu::kTimeBetweenLooks)) return;
    for (const auto& worker : workers_) {
      if (worker->has_stalled() && worker->bring_to_this_core()) worker->await_idle();
    }
  }
  for (const auto& worker : workers_) worker->await_idle();
}

ThreadPool::ThreadPool() = default;
ThreadPool::~ThreadPool() = default;

void ThreadPool::run(int wanted, FunctionRef<void(int, int)> body, Need need) {
  Workers workers = lease(wanted - 1, need);
  if (need == Need::all && std::ssize(workers) < wanted - 1) {
    give_back(workers);
    throw BackendError("the system has too few threads for this team; use a smaller one");
  }
  Gang gang(body, workers);
  gang.start_workers(need != Need::punctual);
  std::exception_ptr first_error = gang.run_member(0);
  gang.await_workers();
  for (const auto& worker : workers) {
    const std::exception_ptr error = worker->take_error();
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
