#include "backends/jit/addresses.hpp"

#include <atomic>

#include "core/platform.hpp"

namespace isokern::detail::jit {

std::shared_ptr<void> Addresses::assign(const Span& whole) {
  // Each starts on a page, with a gap after the one before.
  constexpr uintptr_t kPage = 4096;
  static std::atomic<uintptr_t> next{kFirst};
  const uintptr_t start = next.fetch_add((whole.bytes / kPage + 1) * kPage);
  {
    const std::scoped_lock lock(mutex_);
    buffers_[start] = whole;
  }
  const auto release = [this, start, generation = platform::fork_generation()](void*) {
    // A forked child must leave the parent's driver alone.
    if (generation != platform::fork_generation()) return;
    std::unique_lock lock(mutex_);
    const auto entry = buffers_.extract(start);
    lock.unlock();
  };
  return {reinterpret_cast<void*>(start), release};  // NOLINT(performance-no-int-to-ptr)
}

Span Addresses::find(const void* address) const {
  const auto position = reinterpret_cast<uintptr_t>(address);
  const std::scoped_lock lock(mutex_);
  const auto after = buffers_.upper_bound(position);
  if (after == buffers_.begin()) return {};
  const auto& [start, whole] = *std::prev(after);
  if (position - start >= static_cast<uintptr_t>(whole.bytes)) return {};
  const auto offset = static_cast<int64_t>(position - start);
  return whole.part(offset, whole.bytes - offset);
}

}  // namespace isokern::detail::jit
