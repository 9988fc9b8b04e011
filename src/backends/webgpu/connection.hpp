#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "backends/webgpu/api.hpp"
#include "backends/webgpu/expendable_thread.hpp"
#include "isokern/device.hpp"

namespace isokern::detail::webgpu {

/// A WGPUDevice whose failures become exceptions. wgpu reports them by callback, so a caller makes its
/// calls and then check()s, one thread at a time.
class Connection {
 public:
  /// Asks for all that the adapter can do.
  Connection(WGPUAdapter adapter, const DeviceInfo& info);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  WGPUDevice device() const { return device_; }
  WGPUQueue queue() const { return queue_; }
  const WGPULimits& limits() const { return limits_; }
  bool has(WGPUNativeFeature feature) const;
  bool is_lost() const { return lost_; }
  void give_up() { lost_ = true; }

  /// Throws the first failure since the last check, or the loss of the device.
  void check(std::string_view action);

  /// Consumes what the encoder holds.
  WGPUSubmissionIndex submit(WGPUCommandEncoder encoder, std::string_view action);
  void finish();
  /// Waits for the buffer's last use, and returns its first bytes until it is unmapped.
  void* map(WGPUBuffer buffer, WGPUMapMode mode, int64_t bytes, std::optional<WGPUSubmissionIndex> last_use);

  Owned<WGPUBuffer> new_buffer(int64_t bytes, WGPUBufferUsage usage);

 private:
  void note(WGPUStringView message);
  /// For one submission or for all, at which a callback sets `done`.
  void wait(std::optional<WGPUSubmissionIndex> submission, const bool& done);
  void run_guarded(FunctionRef<void()> call, std::string_view action);

  std::string name_;
  std::chrono::microseconds patience_;  // For spinning, which would take a core from a software device.
  WGPULimits limits_{};
  WGPUDevice device_ = nullptr;
  WGPUQueue queue_ = nullptr;
  std::string failure_;
  bool idle_ = false;
  bool mapped_ = false;
  std::atomic<bool> lost_{false};
  ExpendableThread guard_;
};

}  // namespace isokern::detail::webgpu
