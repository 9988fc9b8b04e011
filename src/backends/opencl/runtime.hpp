#pragma once

#include <memory>

#include "backends/jit/runtime.hpp"
#include "backends/opencl/api.hpp"
#include "isokern/device.hpp"

namespace isokern::detail::opencl {

std::unique_ptr<jit::Runtime> open_runtime(cl_device_id device, const DeviceInfo& info);

}  // namespace isokern::detail::opencl
