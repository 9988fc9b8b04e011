#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "isokern/detail/function_ref.hpp"

namespace isokern::detail::tiles {

/// One thread's scratch memory. Small ones are recycled within the thread, and so stay in its cache.
class Buffer {
 public:
  Buffer() = default;
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// Aligned to 64 bytes. The contents are lost if it grows.
  char* reserve(int64_t bytes) { return bytes <= bytes_ ? static_cast<char*>(memory_.get()) : grow(bytes); }

  template <class T>
  T* reserve(int64_t count) {
    return reinterpret_cast<T*>(reserve(count * static_cast<int64_t>(sizeof(T))));
  }

 private:
  char* grow(int64_t bytes);

  std::shared_ptr<void> memory_;
  int64_t bytes_ = 0;
};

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
void share_tasks(int threads, int64_t tasks, FunctionRef<void(WorkQueue&)> body);

}  // namespace isokern::detail::tiles
