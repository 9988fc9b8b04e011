#include "backends/dispatch.hpp"

#include "core/backend.hpp"

namespace isokern::detail {

Backend* find_backend(DeviceKind kind) {
  if constexpr (kCudaBuilt) {
    if (kind == DeviceKind::cuda) return &cuda_backend();
  }
  if constexpr (kOpenclBuilt) {
    if (kind == DeviceKind::opencl) return &opencl_backend();
  }
  if constexpr (kWebgpuBuilt) {
    if (kind == DeviceKind::webgpu) return &webgpu_backend();
  }
  return kind < DeviceKind::cuda ? &cpu_backend() : nullptr;
}

}  // namespace isokern::detail
