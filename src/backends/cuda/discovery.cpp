#include "backends/cuda/discovery.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <atomic>

#include "core/platform.hpp"
#include "core/process_local.hpp"
#include "isokern/detail/cuda_scope.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

constexpr const char* kForkedReason =
    "CUDA does not work in a process forked from one that used it; use cpu here, or start the process "
    "by spawning";

std::atomic<int> loading_generation{-1};

std::string explain(cudaError_t status) {
  int driver = 0;
  if (status == cudaErrorInitializationError && platform::fork_generation() > 0) return kForkedReason;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0 || status == cudaErrorStubLibrary) {
    return "no NVIDIA driver was found; install one, or use cpu";
  }
  if (status == cudaErrorInsufficientDriver) {
    return fmt::format("the NVIDIA driver is for CUDA {} and this build needs {}; update the driver",
                       driver / 1000, CUDART_VERSION / 1000);
  }
  if (status == cudaSuccess || status == cudaErrorNoDevice) {
    return "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";
  }
  return fmt::format("the NVIDIA driver did not start ({}); check nvidia-smi", cudaGetErrorString(status));
}

DeviceInfo describe(int index) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, index), "describe a GPU");
  return {.name = fmt::format("cuda:{}", index),
          .backend = "cuda",
          .model = properties.name,
          .memory_bytes = static_cast<int64_t>(properties.totalGlobalMem),
          .compute_units = properties.multiProcessorCount,
          .fp64 = true,
          .integrated = properties.integrated != 0};
}

struct CudaInventory : Inventory {
  CudaInventory() {
    if (cuda_lost_to_fork()) {
      reason = kForkedReason;
      return;
    }
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess || count == 0) {
      reason = explain(status);
      return;
    }
    loading_generation = platform::fork_generation();
    for (int index = 0; index < count; ++index) devices.push_back(describe(index));
  }
};

}  // namespace

const Inventory& cuda_inventory() { return process_local<CudaInventory>(); }

bool cuda_lost_to_fork() {
  return loading_generation >= 0 && loading_generation != platform::fork_generation();
}

void expect_cuda_usable() {
  if (cuda_lost_to_fork())
    throw DeviceUnavailable(fmt::format("device cuda is unavailable: {}", kForkedReason));
}

}  // namespace isokern::detail
