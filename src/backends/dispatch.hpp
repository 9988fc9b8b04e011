#pragma once

#include "isokern/device.hpp"

// The one place where the back ends of this build meet the operations.
namespace isokern::detail {

inline constexpr bool kCudaBuilt = ISOKERN_CUDA_BUILT != 0;

/// An operation's table of kernels for a kind of device. `Kernels::cpu()` is defined in the
/// operation's cpu.cpp and `Kernels::cuda()` in its cuda.cu, which a build may leave out.
template <class Kernels>
Kernels kernels_for(const Device& device) {
  if constexpr (kCudaBuilt) {
    if (device.kind() == DeviceKind::cuda) return Kernels::cuda();
  }
  return Kernels::cpu();
}

class Backend;
Backend& cpu_backend();
Backend& cuda_backend();

}  // namespace isokern::detail
