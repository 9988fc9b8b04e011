#pragma once

#include <cstdint>

#include "isokern/array.hpp"
#include "isokern/stream.hpp"

namespace isokern::python {

/// A contiguous array in isokern's own memory, and the stream that writes it.
struct Buffer {
  Array array;
  Stream stream;
};

/// DLPack's number for CUDA's legacy default stream, which other libraries call 0.
inline constexpr uintptr_t kLegacyDefaultStream = 1;

inline void* pointer_at(uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline void* stream_handle(uintptr_t number) {
  return number == kLegacyDefaultStream ? nullptr : pointer_at(number);
}

/// Has the stream with DLPack's `number` wait for the work so far on `earlier`.
void precede(const Stream& earlier, uintptr_t number);

}  // namespace isokern::python
