#pragma once

#include <atomic>
#include <memory>

#include "core/platform.hpp"

namespace isokern::detail {

/// This process's one `T`. A forked child gets a new one, because the parent's may hold threads
/// that the child lacks and locks that nobody will release. None is ever destroyed, so calls made
/// while the program exits still work.
template <class T>
T& process_local() {
  struct Instance {
    int generation = platform::fork_generation();
    Instance* inherited = nullptr;  // Keeps leak checkers quiet.
    T value;
  };
  static constinit std::atomic<Instance*> latest{nullptr};

  Instance* instance = latest.load(std::memory_order_acquire);
  if (instance == nullptr || instance->generation != platform::fork_generation()) {
    auto fresh = std::make_unique<Instance>();
    fresh->inherited = instance;
    if (latest.compare_exchange_strong(instance, fresh.get())) instance = fresh.release();
  }
  return instance->value;
}

}  // namespace isokern::detail
