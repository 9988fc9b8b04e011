#pragma once

#include "isokern/detail/cuda_launch.cuh"
#include "ops/dsp/fft/stages.hpp"

// A stage's kernel as CUDA runs it.
namespace isokern::detail {

using StageFunction = void (*)(StageLaunch);

namespace dialect {

inline constexpr u32 kStageThreads = 256;

template <class T, u32 LENGTH, u32 WHOLE, u32 FUSED>
struct InRegisters {
  ISOKERN_SCALAR_ARITHMETIC(T)
  static constexpr u32 FILTERS = 0;
  static constexpr u32 LANES = LENGTH / 16;
  static constexpr u32 THREADS = LANES > kStageThreads ? LANES : kStageThreads;
  static constexpr u32 LAST_RADIX = last_radix(LENGTH);
  static constexpr u32 BUTTERFLIES = 16 / LAST_RADIX;
  bool UNPACKS;
  u32 thread_index, group_index;

  // clang-format off
#include "math/complex_arithmetic.cl"
#include "math/butterflies.cl"
#include "ops/dsp/fft/arguments.cl"
#include "ops/dsp/fft/lines.cl"
#include "ops/dsp/fft/in_registers.cl"
  // clang-format on
};

template <class Kernel>
__device__ __forceinline__ void bind(Kernel& kernel, const StageLaunch& launch) {
  using Complex = typename Kernel::Complex;
  extern __shared__ Quad tile[];
  const auto pairs = [](const void* data) { return static_cast<Complex*>(const_cast<void*>(data)); };
  kernel.thread_index = threadIdx.x;
  kernel.group_index = blockIdx.x;
  kernel.tile = pairs(tile);
  kernel.source = static_cast<typename Kernel::real*>(launch.source);
  kernel.source_pairs = pairs(launch.source);
  kernel.source_factors = pairs(launch.source_factors);
  kernel.source_marks = launch.source_marks;
  kernel.destination = static_cast<typename Kernel::real*>(launch.destination);
  kernel.destination_pairs = pairs(launch.destination);
  kernel.destination_factors = pairs(launch.destination_factors);
  kernel.twiddles = pairs(launch.twiddles);
  kernel.schedule = static_cast<u32*>(const_cast<void*>(launch.schedule));
  kernel.window = static_cast<typename Kernel::real*>(const_cast<void*>(launch.window));
  kernel.real_roots = pairs(launch.real_roots);
  kernel.spectrum = pairs(launch.spectrum);
  kernel.input = launch.input;
  kernel.output = launch.output;
  kernel.stage = launch.stage;
  kernel.scale = static_cast<typename Kernel::real>(launch.scale);
}

}  // namespace dialect

/// Whether the GPU can run stages of the kind `clustered`.
bool has_clusters(const CudaScope& scope);
void launch_clustered(const CudaScope& scope, const StageLaunch& next);

}  // namespace isokern::detail
