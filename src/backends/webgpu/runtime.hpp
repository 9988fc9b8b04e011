#pragma once

#include <memory>

#include "backends/jit/runtime.hpp"
#include "backends/webgpu/api.hpp"
#include "isokern/device.hpp"

namespace isokern::detail::webgpu {

std::unique_ptr<jit::Runtime> open_runtime(WGPUAdapter adapter, const DeviceInfo& info);

}  // namespace isokern::detail::webgpu
