#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "backends/jit/runtime.hpp"

namespace isokern::detail::jit {

/// Gives buffers addresses that no host memory has, so that arrays, slices and the pipeline treat them
/// as they treat pointers. No address is given out twice.
class Addresses {
 public:
  static bool is_made_up(const void* address) {
    return reinterpret_cast<uintptr_t>(address) >> 60 == kFirst >> 60;
  }

  /// The address of the buffer's first byte. It keeps the buffer alive.
  std::shared_ptr<void> assign(const Span& whole);

  /// From `address` to the end of its buffer; an empty span if it is in none.
  Span find(const void* address) const;

 private:
  static constexpr uintptr_t kFirst = uintptr_t{1} << 62;

  mutable std::mutex mutex_;
  std::map<uintptr_t, Span> buffers_;
};

}  // namespace isokern::detail::jit
