#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "isokern/detail/function_ref.hpp"

namespace isokern::detail {

/// One thread's way through numbered tasks. It begins with a stretch of its own, whose data its cache may
/// hold from the last call, and then helps with the others.
class WorkQueue {
 public:
  struct alignas(64) Stretch {
    std::atomic<int64_t> next;
    int64_t end;
  };

  /// It takes `batch` tasks at a time.
  WorkQueue(Stretch* stretches, int count, int own, int64_t batch)
      : stretches_(stretches), count_(count), own_(own), batch_(batch) {}

  std::optional<int64_t> next();

 private:
  Stretch* stretches_;
  int count_;
  int own_;
  int64_t batch_;
  int emptied_ = 0;
  int64_t next_ = 0;  // Of the batch.
  int64_t end_ = 0;
};

/// Runs `body` on the threads that are free, until they have claimed all tasks or one has thrown.
void share_batches(int threads, int64_t tasks, int64_t batch, FunctionRef<void(WorkQueue&)> body);

}  // namespace isokern::detail
