#pragma once

#include <cstdint>
#include <memory>

#include "isokern/device.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {

/// Uninitialised memory from the device's pool, aligned to 64 bytes. On a GPU it may be released as
/// soon as the work that uses it is queued on the current stream.
std::shared_ptr<void> scratch_bytes(const Device& device, int64_t bytes);

template <class T>
std::shared_ptr<T> scratch(const Device& device, int64_t count) {
  return std::static_pointer_cast<T>(scratch_bytes(device, count * static_cast<int64_t>(sizeof(T))));
}

/// Copies between any two devices, in the order of their current streams. Host memory is free for
/// the caller to use on return.
void transfer(const Device& to, void* destination, const Device& from, const void* source, int64_t bytes);

/// Fills with zeros, in the order of the current stream.
void zero_bytes(const Device& device, void* destination, int64_t bytes);

}  // namespace isokern::detail

#pragma GCC visibility pop
