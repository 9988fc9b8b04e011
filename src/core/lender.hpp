#pragma once

#include <cstdint>
#include <memory>

#include "isokern/detail/function_ref.hpp"
#include "isokern/stream.hpp"

namespace isokern::detail {

/// While it lives, this thread's work on a CUDA GPU may take memory from the library that called it,
/// whose cache often holds all that is free.
class MemoryLender {
 public:
  /// Gives null if there is no room. The memory is ready in the order of `stream`.
  using Allocate = FunctionRef<std::shared_ptr<void>(int64_t bytes)>;

  MemoryLender(const Stream& callers, Allocate source, bool in_stream_order);
  ~MemoryLender();
  MemoryLender(const MemoryLender&) = delete;
  MemoryLender& operator=(const MemoryLender&) = delete;

  /// This thread's innermost one, or null.
  static const MemoryLender* current();

  const Stream& stream;
  const Allocate allocate;
  /// Whether memory may go back while work on `stream` still uses it.
  const bool frees_in_stream_order;

 private:
  const MemoryLender* outer_;
};

}  // namespace isokern::detail
