#pragma once

#include <memory>

#include "isokern/device.hpp"

#pragma GCC visibility push(default)

namespace isokern {

namespace detail {
class [[gnu::visibility("hidden")]] Queue;
}

/// An ordered queue of work on one device. Work on GPU arrays is queued and the call returns;
/// anything that delivers to the host waits. On the CPU, work is done when the call returns.
class Stream {
 public:
  /// A new stream. On CUDA it runs beside all others; an OpenCL or WebGPU device runs its streams in turn.
  explicit Stream(const Device& device);

  /// Borrows a `cudaStream_t`. It must outlive its StreamScopes. Arrays made on it keep `owner` alive.
  static Stream wrap(const Device& device, void* native_handle, std::shared_ptr<void> owner = {});

  /// The stream that this thread's calls use: the innermost StreamScope's, else the default one.
  static Stream current(const Device& device);

  const Device& device() const { return device_; }
  /// The `cudaStream_t`; null on other back ends.
  void* native_handle() const;

  /// Blocks until the work queued so far is done.
  void synchronize() const;
  /// Makes later work on this stream wait for the work queued so far on `other`.
  void wait_for(const Stream& other) const;

 private:
  friend class detail::Queue;
  Stream(const Device& device, std::shared_ptr<detail::Queue> queue);

  Device device_;
  std::shared_ptr<detail::Queue> queue_;
};

/// While it lives, this thread's calls on the stream's device go to that stream.
/// An array's memory is released in the order of the stream that allocated it, so keep an array
/// alive until other streams are done with it.
class StreamScope {
 public:
  explicit StreamScope(Stream stream);
  ~StreamScope();
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;

 private:
  friend class Stream;

  Stream stream_;
  const StreamScope* outer_;
};

/// Blocks until the device's current stream is idle.
void fence(const Device& device);

}  // namespace isokern

#pragma GCC visibility pop
