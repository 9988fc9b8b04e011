#include <bit>
#include <vector>

#include "core/dtypes.hpp"
#include "isokern/detail/cuda_launch.cuh"
#include "isokern/detail/memory.hpp"
#include "ops/products/engine/kernels.hpp"
#include "ops/products/engine/tiles.cuh"

namespace isokern::detail {
namespace dialect {
namespace {

constexpr u32 THREADS = 128;
// Indices have 32 bits, and their digits are found below 2^31.
constexpr ProductLimits kCudaLimits{.elements = INT32_MAX};

template <class Value, u32 PATCHES>
struct EachKernel : ProductIndices {
  static constexpr Value ZERO = 0;
  static PORTABLE Value plus(Value a, Value b) { return a + b; }
  u32 thread_index, group_index;

#include "ops/products/engine/each.cl"
};

template <class T, bool Patches>
__global__ __launch_bounds__(THREADS) void multiply_each(T* a, T* b, T* totals, ProductIndices indices) {
  EachKernel<T, Patches> kernel{indices, threadIdx.x, blockIdx.x, a, b, totals};
  kernel.multiply_each();
}

template <class T>
struct TileKernel {
  ProductTiling tiling;
  void (*kernel)(const T*, const T*, T*, T*, u32, ProductIndices);
  int threads;
  int shared_bytes;
};

template <class S, bool Patches>
TileKernel<typename S::Value> tile_kernel(double shared_ns, double alone_ns) {
  return {{S::kRows, S::kColumns, S::kResident, shared_ns, alone_ns},
          multiply_tiles<S, Patches>,
          S::kThreads,
          S::kSharedBytes};
}

/// The times are an H100's. A kernel for patches serves matrices too.
template <class T>
std::vector<TileKernel<T>> tile_kernels(bool patches) {
  using Thin = TileShape<T, TileSide<2, 1, 4>, TileSide<4, 32, 1>, 128 / sizeof(T), 4>;
  if constexpr (std::is_same_v<T, float>) {
    using Large = TileShape<T, TileSide<2, 8, 8>, TileSide<4, 4, 8>, 16, 2>;
    using Wide = TileShape<T, TileSide<1, 8, 8>, TileSide<4, 4, 8>, 16, 3>;
    using Small = TileShape<T, TileSide<2, 8, 4>, TileSide<2, 4, 8>, 16, 4>;
    if (patches)
      return {tile_kernel<Large, true>(98, 110), tile_kernel<Wide, true>(52, 65),
              tile_kernel<Small, true>(30, 42), tile_kernel<Thin, true>(25, 40)};
    return {tile_kernel<Large, false>(90, 100), tile_kernel<Small, false>(26, 38),
            tile_kernel<Thin, false>(22, 35)};
  } else if constexpr (std::is_same_v<T, double>) {
    using Large = TileShape<T, TileSide<4, 8, 4>, TileSide<2, 4, 16>, 16, 1>;
    using Small = TileShape<T, TileSide<2, 8, 4>, TileSide<2, 4, 8>, 16, 3>;
    if (patches) return {tile_kernel<Small, true>(32, 45)};
    return {tile_kernel<Large, false>(95, 95), tile_kernel<Small, true>(32, 45),
            tile_kernel<Thin, false>(45, 60)};
  } else {
    return {tile_kernel<TileShape<T, TileSide<4, 8, 2>, TileSide<2, 4, 8>, 8, 2>, true>(50, 70)};
  }
}

template <class T>
void multiply_as(const Device& device, const ProductJob& job) {
  const CudaScope scope(device);
  int shared_bytes = 0;
  check_cuda(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device.index()),
             "describe a GPU");
  std::vector<TileKernel<T>> kernels = tile_kernels<T>(job.has_patches);
  std::erase_if(kernels, [&](const TileKernel<T>& kernel) { return kernel.shared_bytes > shared_bytes; });
  std::vector<ProductTiling> tilings;
  for (const TileKernel<T>& kernel : kernels) tilings.push_back(kernel.tiling);
  const GpuProduct plan(job, tilings, scope.multiprocessors(), kCudaLimits.piece_terms, kCudaLimits.elements);
  const auto& division = plan.indices.division;
  T* const a = static_cast<T*>(plan.a);
  T* const b = static_cast<T*>(plan.b);
  multiply_by_pieces(device, job, division.piece_terms, [&](void* totals) {
    if (!plan.tiling) {
      return launch(scope, job.has_patches ? multiply_each<T, true> : multiply_each<T, false>,
                    {ceil_div(division.tasks, THREADS), THREADS}, a, b, static_cast<T*>(totals),
                    plan.indices);
    }
    const TileKernel<T>& chosen = kernels[*plan.tiling];
    const int64_t blocks =
        std::min<int64_t>(division.tasks, chosen.tiling.resident * scope.multiprocessors());
    const int64_t stack_size = std::bit_width<uint64_t>(division.piece_terms / kChainLength - 1) *
                               chosen.tiling.rows * chosen.tiling.columns;
    const auto stacks = stack_size > 0 ? scratch<T>(device, blocks * stack_size) : nullptr;
    launch(scope, chosen.kernel, {blocks, chosen.threads, chosen.shared_bytes}, a, b, static_cast<T*>(totals),
           stacks.get(), static_cast<u32>(stack_size), plan.indices);
  });
}

void multiply_on_cuda(const Device& device, const ProductJob& job) {
  if (is_float(job.dtype()))
    return visit_float(job.dtype(), [&]<class T>(T) { multiply_as<T>(device, job); });
  (itemsize(job.dtype()) == 4 ? multiply_as<uint32_t> : multiply_as<uint64_t>)(device, job);
}

}  // namespace
}  // namespace dialect

ProductKernels ProductKernels::cuda() {
  return {[](const Device&, DType) { return dialect::kCudaLimits; }, dialect::multiply_on_cuda};
}

}  // namespace isokern::detail
