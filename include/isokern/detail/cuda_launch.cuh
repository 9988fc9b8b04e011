#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "isokern/detail/cuda_scope.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = ~0U;

struct LaunchShape {
  int64_t blocks;
  int threads;
  int shared_bytes = 0;
};

template <class... Params, class... Args>
void launch(const CudaScope& scope, void (*kernel)(Params...), const LaunchShape& shape,
            const Args&... args) {
  if (shape.blocks > INT32_MAX) {
    throw Unsupported("this call needs " + std::to_string(shape.blocks) +
                      " CUDA blocks, more than one launch holds; split the batch");
  }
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
  constexpr int kThreads = 256;
  const auto blocks = static_cast<int64_t>(std::min<uint64_t>((count - 1) / kThreads + 1, INT32_MAX));
  launch(scope, for_each_index<Body>, {blocks, kThreads}, begin, count, body);
}

}  // namespace isokern::detail
