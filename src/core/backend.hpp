#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "isokern/device.hpp"
#include "isokern/stream.hpp"

namespace isokern::detail {

/// A back end's side of a Stream. Every call is ordered after the earlier ones and may return early.
class Queue {
 public:
  virtual ~Queue() = default;

  static Queue& of(const Stream& stream) { return *stream.queue_; }

  virtual std::shared_ptr<void> allocate(int64_t bytes) = 0;
  /// Either side may be host memory.
  virtual void copy(void* destination, const void* source, int64_t bytes) = 0;
  virtual void zero(void* destination, int64_t bytes) = 0;
  virtual void wait_for(Queue& other) = 0;
  virtual void synchronize() = 0;
  virtual void* native_handle() = 0;
};

/// A back end's devices, or why it has none.
struct Inventory {
  std::vector<DeviceInfo> devices;
  std::string reason;
};

class Backend {
 public:
  virtual ~Backend() = default;

  /// Valid until this thread asks again.
  virtual const Inventory& inventory() = 0;

  virtual std::shared_ptr<Queue> default_queue(int index) = 0;
  virtual std::shared_ptr<Queue> new_queue(int index) = 0;
  virtual std::shared_ptr<Queue> wrap_queue(int index, void* native_handle, std::shared_ptr<void> owner) = 0;

  /// Host memory that this back end's devices copy from and to without staging.
  virtual std::shared_ptr<void> allocate_pinned(int64_t bytes) = 0;
  virtual bool is_pinned(const void* host) = 0;

  /// Whether a copy from or to the host can run beside a kernel.
  virtual bool overlaps_copies() const { return false; }
  /// The most of one array that a kernel may be given at once: a power of two, or no limit.
  virtual int64_t launch_bytes(int /*index*/) { return INT64_MAX; }

  /// The most fast memory that a block of a C++ loop can have.
  virtual int64_t shared_bytes(int /*index*/) { return 0; }

  /// Waits for the work of all queues.
  virtual void finish(int index) { default_queue(index)->synchronize(); }

  virtual void shutdown() = 0;
};

/// The back end behind a kind of device, or null if this build lacks it.
Backend* find_backend(DeviceKind kind);

inline Backend& backend_of(const Device& device) { return *find_backend(device.kind()); }

/// Has every later shutdown() call `release` first, for a cache that holds devices' memory.
void release_on_shutdown(void (*release)());

/// Throws DeviceUnavailable in a forked child that has lost the GPU.
const DeviceInfo& describe(const Device& gpu);

}  // namespace isokern::detail
