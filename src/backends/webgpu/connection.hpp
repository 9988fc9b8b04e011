#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "backends/webgpu/api.hpp"
#include "backends/webgpu/expendable_thread.hpp"

namespace isokern::detail::webgpu {

/// A WGPUDevice whose failures become exceptions. wgpu reports them by callback, so a caller makes its
/// calls and then check()s, one thread at a time.
class Connection {
 public:
  /// Asks for all that the adapter can do.
  Connection(WGPUAdapter adapter, std::string name);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  WGPUDevice device() const { return device_; }
  WGPUQueue queue() const { return queue_; }
  const WGPULimits& limits() const { return limits_; }
  bool is_lost() const { return lost_; }

  /// Throws the first failure since the last check, or the loss of the device.
  void check(std::string_view action);

  /// Consumes what the encoder holds.
  WGPUSubmissionIndex submit(WGPUCommandEncoder encoder, std::string_view action);
  /// Waits for one submission and those before it, or for all, and runs their callbacks.
  void wait(std::optional<WGPUSubmissionIndex> submission = {});

  Owned<WGPUBuffer> new_buffer(int64_t bytes, WGPUBufferUsage usage);
  Owned<WGPUCommandEncoder> new_encoder() const {
    return own(wgpuDeviceCreateCommandEncoder(device_, nullptr), wgpuCommandEncoderRelease);
  }

 private:
  void note(WGPUErrorType type, WGPUStringView message);
  void run_guarded(FunctionRef<void()> call, std::string_view action);

  std::string name_;
  WGPULimits limits_{};
  WGPUDevice device_ = nullptr;
  WGPUQueue queue_ = nullptr;
  std::string failure_;
  bool out_of_memory_ = false;
  std::atomic<bool> lost_{false};
  ExpendableThread guard_;
};

}  // namespace isokern::detail::webgpu
