#pragma once

#include "backends/jit/runtime.hpp"
#include "backends/webgpu/connection.hpp"

namespace isokern::detail::webgpu {

/// Commands on their way to the device. A submission costs more than a small kernel, so they are held
/// until they amount to something or somebody waits for them.
class Recording {
 public:
  explicit Recording(Connection& connection);

  void launch(const jit::Launch& launch);
  void copy(WGPUBuffer to, int64_t to_offset, WGPUBuffer from, int64_t from_offset, int64_t bytes);
  void clear(WGPUBuffer buffer, int64_t offset, int64_t bytes);
  /// For a few bytes; the queue keeps a copy.
  void write(WGPUBuffer buffer, int64_t offset, const void* from, int64_t bytes);

  /// Submits what is held, and returns the latest submission.
  WGPUSubmissionIndex send();
  void finish();

 private:
  WGPUCommandEncoder encoder();
  /// For anything but a launch.
  WGPUCommandEncoder outside_pass();
  Owned<WGPUBindGroup> bind(const jit::Launch& launch);
  void submit(std::string_view action);
  void count(int64_t work);

  Connection& connection_;
  Owned<WGPUBuffer> uniforms_;
  Owned<WGPUCommandEncoder> encoder_{nullptr, wgpuCommandEncoderRelease};
  Owned<WGPUComputePassEncoder> pass_{nullptr, wgpuComputePassEncoderRelease};
  jit::Bytes values_;
  int64_t work_ = 0;  // Threads, or bytes by the 64.
  int commands_ = 0;
  int unfinished_submissions_ = 0;
  WGPUSubmissionIndex latest_ = 0;
};

}  // namespace isokern::detail::webgpu
