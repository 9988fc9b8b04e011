#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "isokern/detail/cuda_scope.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/tuning.hpp"
#include "isokern/error.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = ~0U;

struct LaunchShape {
  int64_t blocks;
  int threads;
  int shared_bytes = 0;
};

/// Calls `prepare` before a thread first launches `kernel` on a GPU. Setting an attribute takes as long as a
/// launch.
template <class Kernel, class Prepare>
void prepare_once(const CudaScope& scope, Kernel* kernel, const Prepare& prepare) {
  thread_local std::set<std::pair<int, Kernel*>> prepared;
  if (prepared.contains({scope.device().index(), kernel})) return;
  prepare();
  prepared.emplace(scope.device().index(), kernel);
}

/// Lets `kernel` have so much dynamic shared memory, or else all that the GPU has for a block.
template <class Kernel>
void allow_shared_bytes(const CudaScope& scope, Kernel* kernel, int64_t bytes) {
  // Every kernel gets 48 KiB, of which its own variables take some.
  constexpr int64_t kGrantedBytes = 32 << 10;
  if (bytes <= kGrantedBytes) return;
  prepare_once(scope, kernel, [&] {
    int most = 0;
    check_cuda(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, scope.device().index()),
               "describe a GPU");
    cudaFuncAttributes compiled{};
    check_cuda(cudaFuncGetAttributes(&compiled, kernel), "describe a kernel");
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    most - static_cast<int>(compiled.sharedSizeBytes)),
               "reserve shared memory");
  });
}

template <class... Params, class... Args>
void launch(const CudaScope& scope, void (*kernel)(Params...), const LaunchShape& shape,
            const Args&... args) {
  if (shape.blocks > INT32_MAX) {
    throw Unsupported("this call needs " + std::to_string(shape.blocks) +
                      " CUDA blocks, more than one launch holds; split the batch");
  }
  allow_shared_bytes(scope, kernel, shape.shared_bytes);
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = scope.stream();
  check_cuda(cudaLaunchKernelEx(&config, kernel, args...), "launch a kernel");
}

__device__ inline int64_t global_thread() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class Body>
__global__ void for_each_index(int64_t begin, uint64_t count, Body body) {
  const uint64_t step = uint64_t{gridDim.x} * blockDim.x;
  for (uint64_t i = global_thread(); i < count; i += step) body(static_cast<int64_t>(begin + i));
}

template <class Body>
void cuda_for(const CudaScope& scope, int64_t begin, uint64_t count, const Body& body) {
  const auto blocks =
      static_cast<int64_t>(std::min<uint64_t>((count - 1) / tuning::engines::kLoopThreads + 1, INT32_MAX));
  launch(scope, for_each_index<Body>, {blocks, tuning::engines::kLoopThreads}, begin, count, body);
}

}  // namespace isokern::detail

#pragma GCC visibility pop
