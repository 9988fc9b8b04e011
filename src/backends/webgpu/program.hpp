#pragma once

#include <string>

#include "backends/jit/runtime.hpp"
#include "backends/webgpu/connection.hpp"

namespace isokern::detail::webgpu {

struct Program final : jit::Program {
  /// Throws BackendError with the compiler's message.
  Program(Connection& connection, const std::string& source, const std::string& entry);

  Owned<WGPUBindGroupLayout> layout{nullptr, wgpuBindGroupLayoutRelease};
  Owned<WGPUComputePipeline> pipeline{nullptr, wgpuComputePipelineRelease};
};

}  // namespace isokern::detail::webgpu
