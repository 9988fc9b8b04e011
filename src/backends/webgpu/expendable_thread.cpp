#include "backends/webgpu/expendable_thread.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "backends/cpu/spin.hpp"
#include "core/platform.hpp"

namespace isokern::detail::webgpu {

struct ExpendableThread::Mailbox {
  enum class State : uint8_t { idle, calling, aborted, closing };

  std::atomic<State> state{State::idle};
  const FunctionRef<void()>* call = nullptr;
  std::chrono::microseconds patience{};
  std::mutex mutex;
  std::condition_variable changed;

  void set(State next) {
    const std::scoped_lock lock(mutex);
    state = next;
    changed.notify_all();
  }

  State wait_while(State current) {
    const auto is_over = [&] { return state != current; };
    if (!spin_until(is_over, patience)) {
      std::unique_lock lock(mutex);
      changed.wait(lock, is_over);
    }
    return state;
  }
};

using State = ExpendableThread::Mailbox::State;

ExpendableThread::ExpendableThread(std::chrono::microseconds patience)
    : mailbox_(std::make_unique<Mailbox>()) {
  mailbox_->patience = patience;
  thread_ = std::thread([&mailbox = *mailbox_] {
    while (mailbox.wait_while(State::idle) == State::calling) {
      if (!platform::survives_abort(*mailbox.call)) return mailbox.set(State::aborted);
      mailbox.set(State::idle);
    }
  });
}

ExpendableThread::~ExpendableThread() {
  mailbox_->set(State::closing);
  thread_.join();
}

bool ExpendableThread::run(FunctionRef<void()> call) {
  if (mailbox_->state == State::aborted) return false;
  mailbox_->call = &call;
  mailbox_->set(State::calling);
  return mailbox_->wait_while(State::calling) == State::idle;
}

}  // namespace isokern::detail::webgpu
