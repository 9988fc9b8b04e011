#pragma once

#include <cstdint>
#include <memory>

#include "backends/cpu/work_queue.hpp"

namespace isokern::detail::tiles {

/// One thread's scratch memory. Small ones are recycled within the thread, and so stay in its cache.
class Buffer {
 public:
  Buffer();
  /// Up to so many bytes count as small.
  explicit Buffer(int64_t recycled_bytes) : recycled_bytes_(recycled_bytes) {}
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
  int64_t recycled_bytes_;
};

/// share_batches() for short tasks.
void share_tasks(int threads, int64_t tasks, FunctionRef<void(WorkQueue&)> body);

}  // namespace isokern::detail::tiles
