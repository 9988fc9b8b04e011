#pragma once

#include "isokern/device.hpp"

// The one place where the back ends of this build meet the operations.
namespace isokern::detail {

inline constexpr bool kCudaBuilt = ISOKERN_CUDA_BUILT != 0;
inline constexpr bool kOpenclBuilt = ISOKERN_OPENCL_BUILT != 0;
inline constexpr bool kWebgpuBuilt = ISOKERN_WEBGPU_BUILT != 0;

/// An operation's table of kernels for a kind of device. `Kernels::cpu()` is defined in the
/// operation's cpu.cpp, `Kernels::cuda()` in its cuda.cu, which a build may leave out, and
/// `Kernels::jit()`, for OpenCL and WebGPU alike, in its jit.cpp.
template <class Kernels>
Kernels kernels_for(const Device& device) {
  if constexpr (kCudaBuilt) {
    if (device.kind() == DeviceKind::cuda) return Kernels::cuda();
  }
  return device.is_gpu() ? Kernels::jit() : Kernels::cpu();
}

class Backend;
Backend& cpu_backend();
Backend& cuda_backend();
Backend& opencl_backend();
Backend& webgpu_backend();

}  // namespace isokern::detail
