#pragma once

#include <type_traits>

#include "math/complex.hpp"
#include "ops/products/engine/gpu_plan.hpp"

// A block to a task. Each element goes to shared memory by a copy of its own, so one kernel serves every
// layout.
namespace isokern::detail::dialect {

// Hopper's float64 instruction is a plain ascending chain of fused multiply-adds. NVIDIA does not promise
// that, so no other GPU is trusted with it.
#if __CUDA_ARCH__ == 900
inline constexpr bool kHasChainedTensorCores = true;
#else
inline constexpr bool kHasChainedTensorCores = false;
#endif

template <class T>
PORTABLE T multiply_add(T a, T b, T sum) {
  if constexpr (std::is_integral_v<T>) {
    return a * b + sum;
  } else {
    return fused(a, b, sum);
  }
}

/// Along one side of a tile: its warps, the lanes of each, and the outputs of each lane.
template <int Warps, int Lanes, int Outputs>
struct TileSide {
  static constexpr int kWarps = Warps;
  static constexpr int kLanes = Lanes;
  static constexpr int kOutputs = Outputs;
  static constexpr int kLength = Warps * Lanes * Outputs;
};

/// A stage holds `Depth` terms of the tile's rows and columns. A multiprocessor is to hold `Resident` tiles.
template <class T, class DownSide, class AcrossSide, int Depth, int Resident>
struct TileShape {
  using Value = T;
  using Down = DownSide;
  using Across = AcrossSide;
  static_assert(Down::kLanes * Across::kLanes == 32 && kChainLength % Depth == 0);
  static constexpr int kRows = Down::kLength;
  static constexpr int kColumns = Across::kLength;
  static constexpr int kThreads = 32 * Down::kWarps * Across::kWarps;
  static constexpr int kDepth = Depth;
  static constexpr int kResident = Resident;
  static constexpr int kStages = 3;
  // Four more than the lines put eight terms of four lines in different banks.
  static constexpr int kPitchA = kRows + 4;
  static constexpr int kPitchB = kColumns + 4;
  static constexpr int kStageSize = Depth * (kPitchA + kPitchB);
  static constexpr int kSharedBytes = kStages * kStageSize * sizeof(T);
};

template <class T, int N>
struct alignas(N * sizeof(T)) Neighbours {
  T at[N];
};

template <class T>
__device__ inline void start_copy(T* to, const T* from, bool exists) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %2, %3;" ::"r"(
                   static_cast<u32>(__cvta_generic_to_shared(to))),
               "l"(from), "n"(sizeof(T)), "r"(exists ? u32{sizeof(T)} : 0U));
#else
  *to = exists ? *from : T{0};
#endif
}

__device__ inline void end_stage() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

template <int Unfinished>
__device__ inline void wait_for_stages() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Unfinished) : "memory");
#endif
  __syncthreads();
}

/// A thread's share of the copies. The block copies eight terms of an eighth as many lines as it has threads
/// at once.
template <class S, bool Patches>
class StageLoader {
  using T = typename S::Value;
  static constexpr int kLines = S::kThreads / 8;
  static constexpr int kRowLoads = ceil_div(S::kRows, kLines);
  static constexpr int kColumnLoads = S::kColumns / kLines;

  struct Share {
    u32 line;
    u32 term;
  };

  static __device__ Share share_of(u32 along_terms) {
    return along_terms != 0 ? Share{threadIdx.x / 8, threadIdx.x % 8}
                            : Share{threadIdx.x % kLines, threadIdx.x / kLines};
  }

 public:
  __device__ StageLoader(ProductIndices& indices, const ProductIndices::Task& task)
      : of_a_(share_of(indices.division.a_along_terms)),
        of_b_(share_of(indices.division.b_along_terms)),
        end_(task.end_term) {
    UNROLL
    for (int i = 0; i < kRowLoads; ++i) rows_[i] = indices.row_offset(task, of_a_.line + i * kLines);
    UNROLL
    for (int i = 0; i < kColumnLoads; ++i) columns_[i] = indices.column_spot(task, of_b_.line + i * kLines);
  }

  __device__ void start(ProductIndices& indices, const T* a, const T* b, u32 first, T* stage) const {
    if (first < end_) {
      T* const to_a = stage + of_a_.term * S::kPitchA + of_a_.line;
      T* const to_b = stage + S::kDepth * S::kPitchA + of_b_.term * S::kPitchB + of_b_.line;
      UNROLL
      for (int k = 0; k < S::kDepth; k += 8) {
        const u32 in_a = first + of_a_.term + k;
        const u32 offset = indices.term_offset(in_a, Patches);
        UNROLL
        for (int i = 0; i < kRowLoads; ++i) {
          if (S::kRows >= kLines || of_a_.line < S::kRows)
            start_copy(to_a + k * S::kPitchA + i * kLines, a + (rows_[i] + offset), in_a < end_);
        }
        const u32 in_b = first + of_b_.term + k;
        const ProductIndices::Spot term = indices.term_spot(in_b, Patches);
        UNROLL
        for (int i = 0; i < kColumnLoads; ++i) {
          start_copy(to_b + k * S::kPitchB + i * kLines, b + (columns_[i].offset + term.offset),
                     indices.is_pixel(columns_[i], term, Patches) && in_b < end_);
        }
      }
    }
    end_stage();
  }

 private:
  Share of_a_;
  Share of_b_;
  u32 end_;
  u32 rows_[kRowLoads];
  ProductIndices::Spot columns_[kColumnLoads];
};

/// A thread's outputs. Along each side they are runs of up to 16 bytes, which alternate with those of the
/// other lanes.
template <class S>
class TileSums {
  using T = typename S::Value;
  static constexpr int kWidest = 16 / sizeof(T);
  static constexpr int kRows = S::Down::kOutputs;
  static constexpr int kColumns = S::Across::kOutputs;
  static constexpr int kLanesDown = S::Down::kLanes;
  static constexpr int kLanesAcross = S::Across::kLanes;
  static constexpr int kWarpsDown = S::Down::kWarps;
  static constexpr int kRowRun = kRows < kWidest ? kRows : kWidest;
  static constexpr int kColumnRun = kColumns < kWidest ? kColumns : kWidest;
  using RowRun = Neighbours<T, kRowRun>;
  using ColumnRun = Neighbours<T, kColumnRun>;

 public:
  __device__ void clear() {
    for_each([](T& sum, int) { sum = 0; });
  }

  __device__ void add_stage(const T* stage) {
    if constexpr (kHasChainedTensorCores && std::is_same_v<T, double> && kLanesDown == 8) {
      add_on_tensor_cores(stage);
    } else {
      add_on_lanes(stage);
    }
  }

  /// As Carry::push, and after the last chain as Carry::total. The block's `stack` has a tile for each level.
  __device__ void end_chain(u32 chain, bool is_last, T* stack) {
    T* level = stack + threadIdx.x;
    for (; is_last ? chain != 0 : (chain & 1) != 0; chain >>= 1, level += S::kRows * S::kColumns) {
      if ((chain & 1) != 0)
        for_each([&](T& sum, int index) { sum = __ldcg(level + index * S::kThreads) + sum; });
    }
    if (!is_last) for_each([&](T& sum, int index) { __stcg(level + index * S::kThreads, sum); });
  }

  __device__ void store(ProductIndices& indices, const ProductIndices::Task& task, T* totals) const {
    const u32 step = indices.row_steps.in_out;
    UNROLL
    for (int j = 0; j < kColumns; j += kColumnRun) {
      u32 offsets[kColumnRun];
      bool is_run =
          step % kColumnRun == 0 && task.column + column(j) + kColumnRun <= indices.column_radix.count;
      UNROLL
      for (int v = 0; v < kColumnRun; ++v) {
        offsets[v] = indices.out_offset(task, column(j + v));
        is_run &= offsets[v] == offsets[0] + v;
      }
      is_run &= reinterpret_cast<uintptr_t>(totals + offsets[0]) % sizeof(ColumnRun) == 0;
      UNROLL
      for (int i = 0; i < kRows; ++i) {
        if (task.row + row(i) >= indices.row_steps.count) continue;
        const u32 start = (task.row + row(i)) * step;
        ColumnRun run;
        UNROLL
        for (int v = 0; v < kColumnRun; ++v) run.at[v] = sums_[i][j + v] + T{0};
        if (is_run) {
          *reinterpret_cast<ColumnRun*>(totals + (start + offsets[0])) = run;
          continue;
        }
        UNROLL
        for (int v = 0; v < kColumnRun; ++v) {
          if (task.column + column(j + v) < indices.column_radix.count)
            totals[start + offsets[v]] = run.at[v];
        }
      }
    }
  }

 private:
  static __device__ u32 lane() { return threadIdx.x % 32; }
  static __device__ u32 warp_column() { return threadIdx.x / 32 / kWarpsDown * kLanesAcross * kColumns; }

  static __device__ u32 row(int i) {
    return threadIdx.x / 32 % kWarpsDown * kLanesDown * kRows + lane() / kLanesAcross * kRowRun +
           (i / kRowRun * kRowRun * kLanesDown + i % kRowRun);
  }
  static __device__ u32 column(int j) {
    return warp_column() + lane() % kLanesAcross * kColumnRun +
           (j / kColumnRun * kColumnRun * kLanesAcross + j % kColumnRun);
  }

  template <class Body>
  __device__ void for_each(const Body& body) {
    UNROLL
    for (int index = 0; index < kRows * kColumns; ++index)
      body(sums_[index / kColumns][index % kColumns], index);
  }

  __device__ void add_on_lanes(const T* stage) {
    UNROLL
    for (int k = 0; k < S::kDepth; ++k) {
      RowRun a[kRows / kRowRun];
      ColumnRun b[kColumns / kColumnRun];
      UNROLL
      for (int i = 0; i < kRows; i += kRowRun)
        a[i / kRowRun] = *reinterpret_cast<const RowRun*>(stage + k * S::kPitchA + row(i));
      UNROLL
      for (int j = 0; j < kColumns; j += kColumnRun)
        b[j / kColumnRun] =
            *reinterpret_cast<const ColumnRun*>(stage + S::kDepth * S::kPitchA + k * S::kPitchB + column(j));
      UNROLL
      for (int j = 0; j < kColumns; ++j) {
        UNROLL
        for (int step = 0; step < kRows; ++step) {
          // Down and up, so that each instruction reuses an operand. Other orders leave ptxas with more
          // conflicts between the banks of registers.
          const int i = j % 2 == 0 ? step : kRows - 1 - step;
          sums_[i][j] =
              multiply_add(a[i / kRowRun].at[i % kRowRun], b[j / kColumnRun].at[j % kColumnRun], sums_[i][j]);
        }
      }
    }
  }

  __device__ void add_on_tensor_cores(const T* stage) {
    UNROLL
    for (int first = 0; first < S::kDepth; first += 4) {
      const u32 k = first + lane() % 4;
      RowRun a[kRows / 2];
      UNROLL
      for (int i = 0; i < kRows; i += 2)
        a[i / 2] = *reinterpret_cast<const RowRun*>(stage + k * S::kPitchA + row(i));
      UNROLL
      for (int j = 0; j < kColumns; j += 2) {
        const T b = stage[S::kDepth * S::kPitchA + k * S::kPitchB + warp_column() + lane() / 4 + 4 * j];
        UNROLL
        for (int i = 0; i < kRows; i += 2) {
          asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, "
              "%2, %3};"
              : "+d"(sums_[i][j]), "+d"(sums_[i][j + 1]), "+d"(sums_[i + 1][j]), "+d"(sums_[i + 1][j + 1])
              : "d"(a[i / 2].at[0]), "d"(a[i / 2].at[1]), "d"(b));
        }
      }
    }
  }

  T sums_[kRows][kColumns];
};

/// Each block has `stack_size` elements of `stacks`, and takes one task after another.
template <class S, bool Patches, class T = typename S::Value>
__global__ __launch_bounds__(S::kThreads, S::kResident) void multiply_tiles(const T* a, const T* b, T* totals,
                                                                            T* stacks, u32 stack_size,
                                                                            ProductIndices indices) {
  extern __shared__ __align__(16) char stage_bytes[];
  T* const stages = reinterpret_cast<T*>(stage_bytes);
  for (u32 index = blockIdx.x; index < indices.division.tasks; index += gridDim.x) {
    const ProductIndices::Task task = indices.task_at(index, S::kRows, S::kColumns, 16);
    const StageLoader<S, Patches> loader(indices, task);
    __syncthreads();
#pragma unroll 1
    for (int stage = 0; stage < S::kStages - 1; ++stage)
      loader.start(indices, a, b, task.first_term + stage * S::kDepth, stages + stage * S::kStageSize);
    TileSums<S> sums;
    for (u32 term = task.first_term, chain = 0, stage = 0;; ++chain) {
      sums.clear();
#pragma unroll 1
      for (const u32 end = min(term + kChainLength, task.end_term); term < end; term += S::kDepth) {
        wait_for_stages<S::kStages - 2>();
        loader.start(indices, a, b, term + (S::kStages - 1) * S::kDepth,
                     stages + (stage == 0 ? S::kStages - 1 : stage - 1) * S::kStageSize);
        sums.add_stage(stages + stage * S::kStageSize);
        stage = stage + 1 == S::kStages ? 0 : stage + 1;
      }
      sums.end_chain(chain, term >= task.end_term, stacks + size_t{blockIdx.x} * stack_size);
      if (term >= task.end_term) break;
    }
    sums.store(indices, task, totals);
  }
}

}  // namespace isokern::detail::dialect
