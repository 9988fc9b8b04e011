#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "isokern/detail/function_ref.hpp"
#include "isokern/device.hpp"
#include "isokern/dtype.hpp"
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

  /// Holds `object`, which any stream of the device may be using, until none is.
  virtual void release_when_idle(std::shared_ptr<const void> /*object*/, int64_t /*bytes*/) noexcept {}

  // The rest is for CUDA, whose streams may be another library's and may be captured in a graph.

  /// A StreamScope begins or ends.
  virtual void enter() {}
  virtual void leave() noexcept {}
  /// Whether its owner may destroy the stream between scopes. A state that was made on it then goes on by
  /// hand_over(), never by wait_for().
  virtual bool is_borrowed() const { return false; }
  /// Has `next` wait for the work of this borrowed queue's scopes, and lets it use the memory made in them.
  virtual void hand_over(Queue& /*next*/) {}

  virtual bool is_capturing() { return false; }
  /// Has the graph that is being captured, if any, hold `object`.
  virtual void keep_for_replays(std::shared_ptr<const void> /*object*/) {}
  /// Runs `work`, which uses other streams alone, so that it leaves a capture of this one intact.
  virtual void run_aside(FunctionRef<void()> work) { work(); }
};

/// Whether the work goes into a CUDA graph, so that the host can read nothing of it.
bool is_capturing(const Device& device);

/// Throws Unsupported if the device's current stream is being captured: a replay would not advance the
/// state that `owner` keeps between calls.
void refuse_capture(std::string_view owner, const Device& device);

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

  virtual void shutdown() = 0;
};

/// The back end behind a kind of device, or null if this build lacks it.
Backend* find_backend(DeviceKind kind);

inline Backend& backend_of(const Device& device) { return *find_backend(device.kind()); }

/// Has every later shutdown() call `release` first, for a cache that holds devices' memory.
void release_on_shutdown(void (*release)());

/// What the address of an array must be a multiple of.
int64_t alignment_on(const Device& device, DType dtype);

/// Throws DeviceUnavailable in a forked child that has lost the GPU.
const DeviceInfo& describe(const Device& gpu);

}  // namespace isokern::detail
