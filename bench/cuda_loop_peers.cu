#include <cuda_runtime.h>

#include "bench/loops.hpp"
#include "isokern/detail/cuda_scope.hpp"

namespace isokern::bench {
namespace {

constexpr int kThreads = 256;

__device__ float warp_sum(float value) {
  for (int apart = 16; apart > 0; apart /= 2) value += __shfl_down_sync(~0U, value, apart);
  return value;
}

__global__ void triad(const float* a, const float* b, float* out, int n) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  if (i < n) out[i] = a[i] + 3 * b[i];
}

__global__ void dot(const float* a, const float* b, float* out, int n) {
  float sum = 0;
#pragma unroll 4
  for (int i = blockIdx.x * kThreads + threadIdx.x; i < n; i += gridDim.x * kThreads) sum += a[i] * b[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}

__global__ void stencil(const float* a, float* out, int n) {
  const int k = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  const int j = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  if (k >= n - 1 || j >= n - 1) return;
  const int at = ((1 + blockIdx.z) * n + j) * n + k;
  out[at] = a[at - n * n] + a[at + n * n] + a[at - n] + a[at + n] + a[at - 1] + a[at + 1] - 6 * a[at];
}

__global__ void gemv(const float* a, const float* b, float* out, int n) {
  const int i = blockIdx.x * blockDim.y + threadIdx.y;
  float sum = 0;
#pragma unroll 4
  for (int j = threadIdx.x; j < n; j += 32) sum += a[i * n + j] * b[j];
  sum = warp_sum(sum);
  if (threadIdx.x == 0) out[i] = sum;
}

__global__ void gemm(const float* a, const float* b, float* out, int n) {
  constexpr int kAcross = kGemmTile / kGemmSquare;
  __shared__ float a_tile[kGemmTile][kGemmDepth];
  __shared__ float b_tile[kGemmDepth][kGemmTile];
  const int top = blockIdx.y * kGemmTile;
  const int left = blockIdx.x * kGemmTile;
  const int row = threadIdx.x / kAcross * kGemmSquare;
  const int column = threadIdx.x % kAcross * kGemmSquare;
  float sums[kGemmSquare][kGemmSquare] = {};
  for (int depth = 0; depth < n; depth += kGemmDepth) {
    for (int turn = 0; turn < kGemmTile * kGemmDepth / kGemmThreads; ++turn) {
      const int m = turn * kGemmThreads + threadIdx.x;
      a_tile[m / kGemmDepth][m % kGemmDepth] = a[(top + m / kGemmDepth) * n + depth + m % kGemmDepth];
      b_tile[m / kGemmTile][m % kGemmTile] = b[(depth + m / kGemmTile) * n + left + m % kGemmTile];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kGemmDepth; ++k) {
      for (int i = 0; i < kGemmSquare; ++i) {
        for (int j = 0; j < kGemmSquare; ++j) sums[i][j] += a_tile[row + i][k] * b_tile[k][column + j];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < kGemmSquare; ++i) {
    for (int j = 0; j < kGemmSquare; ++j) out[(top + row + i) * n + left + column + j] = sums[i][j];
  }
}

void launch(const LoopData& data) {
  const auto n = static_cast<int>(data.n);
  switch (data.loop) {
    case Loop::triad: triad<<<(n + kThreads - 1) / kThreads, kThreads>>>(data.a, data.b, data.out, n); break;
    case Loop::dot:
      cudaMemsetAsync(data.out, 0, sizeof(float));
      dot<<<8 * detail::CudaScope(data.device).multiprocessors(), kThreads>>>(data.a, data.b, data.out, n);
      break;
    case Loop::stencil:
      stencil<<<dim3((n + 61) / 64, (n + 1) / 4, n - 2), dim3(64, 4)>>>(data.a, data.out, n);
      break;
    case Loop::gemv: gemv<<<n / 8, dim3(32, 8)>>>(data.a, data.b, data.out, n); break;
    case Loop::gemm:
      gemm<<<dim3(n / kGemmTile, n / kGemmTile), kGemmThreads>>>(data.a, data.b, data.out, n);
      break;
  }
  detail::check_cuda(cudaGetLastError(), "launch a kernel");
}

std::vector<Contender> hand_written(const LoopData& data) {
  const std::function<void()> run = [data] { launch(data); };
  return {{"by hand in CUDA", run}};
}

}  // namespace

LoopPeers LoopPeers::cuda() { return {hand_written}; }

}  // namespace isokern::bench
