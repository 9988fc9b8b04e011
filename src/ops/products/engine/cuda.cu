#include <array>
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
constexpr u32 AHEAD = 8;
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

/// The same where the terms of both operands are aligned neighbours. The lanes of a warp then read different
/// cache lines, which takes a turn for each, however much of it they ask for.
template <class T>
__global__ __launch_bounds__(THREADS, 4) void multiply_runs(T* a, T* b, T* totals, ProductIndices indices) {
  constexpr int kRun = 16 / sizeof(T);
  const u32 index = blockIdx.x * THREADS + threadIdx.x;
  if (index >= indices.division.tasks) return;
  const ProductIndices::Task task = indices.task_at(index, 1, 1, 1);
  const T* left = a + (indices.row_offset(task, 0) + task.first_term);
  const T* right = b + (indices.column_spot(task, 0).offset + task.first_term);
  const T* const end = left + (task.end_term - task.first_term);
  T sum = 0;
  for (; end - left >= AHEAD * kRun; left += AHEAD * kRun, right += AHEAD * kRun) {
    Neighbours<T, kRun> x[AHEAD];
    Neighbours<T, kRun> y[AHEAD];
    UNROLL
    for (u32 i = 0; i < AHEAD; ++i) {
      x[i] = reinterpret_cast<const Neighbours<T, kRun>*>(left)[i];
      y[i] = reinterpret_cast<const Neighbours<T, kRun>*>(right)[i];
    }
    UNROLL
    for (u32 i = 0; i < AHEAD * kRun; ++i)
      sum = multiply_add(x[i / kRun].at[i % kRun], y[i / kRun].at[i % kRun], sum);
  }
  for (; left < end; ++left, ++right) sum = multiply_add(*left, *right, sum);
  totals[indices.out_offset(task, 0) + task.row * indices.row_steps.in_out] = sum + T{0};
}

bool has_aligned_runs(const ProductJob& job) {
  const int64_t bytes = itemsize(job.dtype());
  const ProductOffsets term = job.terms[0].step;
  if (job.has_patches || term.a != 1 || term.b != 1) return false;
  int64_t offsets = job.b_start;
  for (const ProductWalk& walk : {job.batches, job.columns, ProductWalk{{job.rows}}}) {
    for (const ProductAxis& axis : walk) offsets |= axis.extent > 1 ? axis.step.a | axis.step.b : 0;
  }
  return (offsets * bytes | reinterpret_cast<intptr_t>(job.a.raw_data()) |
          reinterpret_cast<intptr_t>(job.b.raw_data())) %
             16 ==
         0;
}

template <class T>
struct TileKernel {
  void (*kernel)(const T*, const T*, T*, T*, u32, ProductIndices);
  int threads;
  int shared_bytes;
};

/// A choice of kernels, with their times on an H200.
template <class T>
struct TileKernels {
  std::vector<ProductTiling> tilings;
  std::vector<TileKernel<T>> kernels;

  template <class S, bool Patches>
  void add(double shared_ns, double alone_ns) {
    static_assert(S::kSharedBytes <= 64 << 10, "Turing has no more");
    tilings.push_back({S::kRows, S::kColumns, S::kResident, shared_ns, alone_ns});
    kernels.push_back({multiply_tiles<S, Patches>, S::kThreads, S::kSharedBytes});
  }
};

template <class T, bool Patches>
TileKernels<T> tile_kernels() {
  using Square = TileShape<T, TileSide<2, 8, 4>, TileSide<2, 4, 8>, 16, sizeof(T) == 4 ? 4 : 3>;
  using Thin = TileShape<T, TileSide<2, 1, 4>, TileSide<4, 32, 1>, 128 / sizeof(T), 4>;
  TileKernels<T> choice;
  if constexpr (std::is_same_v<T, float>) {
    choice.template add<TileShape<T, TileSide<1, 8, 8>, TileSide<4, 4, 8>, 16, 3>, Patches>(
        Patches ? 53 : 50, Patches ? 68 : 58);
    choice.template add<Square, Patches>(Patches ? 33 : 31, Patches ? 44 : 38);
    choice.template add<TileShape<T, TileSide<2, 4, 4>, TileSide<4, 8, 4>, 16, 3>, Patches>(
        Patches ? 42 : 38, Patches ? 48 : 41);
    choice.template add<Thin, Patches>(Patches ? 36 : 30, Patches ? 42 : 33);
    if constexpr (!Patches) {
      choice.template add<TileShape<T, TileSide<2, 8, 8>, TileSide<4, 4, 8>, 16, 2>, false>(94, 102);
      choice.template add<TileShape<T, TileSide<1, 8, 4>, TileSide<2, 4, 4>, 16, 10>, false>(13, 30);
    }
  } else if constexpr (std::is_same_v<T, double>) {
    choice.template add<Square, Patches>(28, 34);
    if constexpr (!Patches) choice.template add<Thin, false>(45, 55);
  } else {
    // A kernel for patches serves matrices too.
    choice.template add<TileShape<T, TileSide<4, 8, 2>, TileSide<2, 4, 8>, 8, 2>, true>(50, 70);
  }
  return choice;
}

template <class T>
void multiply_as(const Device& device, const ProductJob& job) {
  static const auto& choices = *new std::array{tile_kernels<T, false>(), tile_kernels<T, true>()};
  const auto& [tilings, kernels] = choices[job.has_patches];
  const CudaScope scope(device);
  const bool has_runs = has_aligned_runs(job);
  const GpuProduct plan(job, {tilings, scope.multiprocessors(), kCudaLimits, has_runs});
  const auto& division = plan.indices.division;
  T* const a = static_cast<T*>(plan.a);
  T* const b = static_cast<T*>(plan.b);
  if (!plan.tiling) {
    const auto kernel =
        has_runs ? multiply_runs<T> : (job.has_patches ? multiply_each<T, true> : multiply_each<T, false>);
    return multiply_by_pieces(device, job, division.piece_terms, [&](void* totals) {
      launch(scope, kernel, {ceil_div(division.tasks, THREADS), THREADS}, a, b, static_cast<T*>(totals),
             plan.indices);
    });
  }
  const ProductTiling& tiling = tilings[*plan.tiling];
  const TileKernel<T>& chosen = kernels[*plan.tiling];
  const int64_t blocks = std::min<int64_t>(division.tasks, tiling.resident * scope.multiprocessors());
  const int64_t stack_size = stack_levels(division.piece_terms) * tiling.rows * tiling.columns;
  const auto stacks = stack_size > 0 ? scratch<T>(device, blocks * stack_size) : nullptr;
  multiply_by_pieces(device, job, division.piece_terms, [&](void* totals) {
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
