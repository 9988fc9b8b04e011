#pragma once

#include <chrono>
#include <memory>
#include <thread>

#include "isokern/detail/function_ref.hpp"

namespace isokern::detail::webgpu {

/// wgpu-native aborts the process when a submission or a wait finds the device lost. Such calls run on
/// this thread, which an abort ends in place of the process. The caller's would not do, since Rust takes it
/// to be panicking from then on, and frees nothing there. One caller at a time.
class ExpendableThread {
 public:
  /// Each side spins for `patience` before it sleeps, since waking a thread takes longer than most calls.
  explicit ExpendableThread(std::chrono::microseconds patience);
  ~ExpendableThread();
  ExpendableThread(const ExpendableThread&) = delete;
  ExpendableThread& operator=(const ExpendableThread&) = delete;

  /// Waits for `call`, which does not throw. False if it, or an earlier one, aborted.
  bool run(FunctionRef<void()> call);

  struct Mailbox;

 private:
  std::unique_ptr<Mailbox> mailbox_;
  std::thread thread_;
};

}  // namespace isokern::detail::webgpu
