#include "core/backend.hpp"
#include "isokern/detail/cuda_launch.cuh"
#include "ops/dsp/fft/stages.hpp"

namespace isokern::detail {
namespace dialect {
namespace {

constexpr u32 THREADS = 256;

template <class T, u32 PLAIN>
struct InShared {
  ISOKERN_SCALAR_ARITHMETIC(T)
  static constexpr u32 WHOLE = 0;
  u32 thread_index, group_index;

  // clang-format off
#include "math/complex_arithmetic.cl"
#include "math/butterflies.cl"
#include "ops/dsp/fft/lines.cl"
#include "ops/dsp/fft/in_shared.cl"
  // clang-format on
};

template <class T, u32 LENGTH, u32 WHOLE, u32 FUSED>
struct InRegisters {
  ISOKERN_SCALAR_ARITHMETIC(T)
  static constexpr u32 LANES = LENGTH / 16;
  static constexpr u32 LAST_RADIX = last_radix(LENGTH);
  static constexpr u32 BUTTERFLIES = 16 / LAST_RADIX;
  u32 thread_index, group_index;

  // NOLINTBEGIN(readability-duplicate-include)
  // clang-format off
#include "math/complex_arithmetic.cl"
#include "math/butterflies.cl"
#include "ops/dsp/fft/lines.cl"
#include "ops/dsp/fft/in_registers.cl"
  // clang-format on
  // NOLINTEND(readability-duplicate-include)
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
  kernel.destination = static_cast<typename Kernel::real*>(launch.destination);
  kernel.destination_pairs = pairs(launch.destination);
  kernel.destination_factors = pairs(launch.destination_factors);
  kernel.twiddles = pairs(launch.twiddles);
  kernel.input = launch.input;
  kernel.output = launch.output;
  kernel.stage = launch.stage;
  kernel.scale = static_cast<typename Kernel::real>(launch.scale);
}

template <class T, u32 kPlain>
__global__ __launch_bounds__(2 * THREADS, sizeof(T) == 4 ? 2 : 1) void fft_in_shared(StageLaunch launch) {
  InShared<T, kPlain> kernel;
  bind(kernel, launch);
  kernel.schedule = static_cast<u32*>(const_cast<void*>(launch.schedule));
  kernel.transform_in_shared();
}

template <class T, u32 kLength, u32 kWhole, u32 kFused>
__global__ __launch_bounds__(THREADS,
                             sizeof(T) == 8 ? 2 : 4 - kFused) void fft_in_registers(StageLaunch launch) {
  InRegisters<T, kLength, kWhole, kFused> kernel;
  bind(kernel, launch);
  kernel.spectrum = static_cast<ComplexOf<T>*>(const_cast<void*>(launch.spectrum));
  kernel.transform_in_registers();
}

}  // namespace
}  // namespace dialect

namespace {

using KernelFunction = void (*)(StageLaunch);

template <class T, uint32_t kLength, uint32_t kLongest, uint32_t kWhole, uint32_t kFused>
KernelFunction of_length(uint32_t length) {
  if constexpr (kLength < kLongest) {
    if (length > kLength) return of_length<T, 2 * kLength, kLongest, kWhole, kFused>(length);
  }
  return dialect::fft_in_registers<T, kLength, kWhole, kFused>;
}

template <class T>
KernelFunction function_for(const StageLaunch& next) {
  const uint32_t length = next.stage.length;
  const bool is_fused = next.spectrum != nullptr;
  if (next.kernel == StageLaunch::Kernel::in_shared)
    return next.is_plain() ? dialect::fft_in_shared<T, 1> : dialect::fft_in_shared<T, 0>;
  if (next.kernel == StageLaunch::Kernel::whole)
    return is_fused ? of_length<T, 256, 4096, 1, 1>(length) : of_length<T, 256, 4096, 1, 0>(length);
  // Only float32 has such stages.
  return is_fused ? dialect::fft_in_registers<float, kFusedStage, 0, 1>
                  : of_length<float, 16, 1024, 0, 0>(length);
}

/// Two such tiles fit a Hopper multiprocessor.
int64_t large_tile_bytes(const Device& device) {
  return std::min<int64_t>(backend_of(device).shared_bytes(device.index()), 110 << 10);
}

std::shared_ptr<const FftTables> prepare(const Device& device, int64_t length, DType dtype) {
  return prepare_stages(device, length, dtype, {dialect::THREADS, large_tile_bytes(device)});
}

void transform(const Device& device, const FftJob& job) {
  const CudaScope scope(device);
  run_stages(device, job, [&](const StageLaunch& next) {
    const KernelFunction function =
        job.tables->dtype == DType::complex64 ? function_for<float>(next) : function_for<double>(next);
    if (next.tile_bytes > dialect::THREADS * kTileBytesPerThread) {
      check_cuda(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      static_cast<int>(large_tile_bytes(device))),
                 "reserve shared memory");
    }
    launch(scope, function,
           {next.groups, static_cast<int>(next.group_threads), static_cast<int>(next.tile_bytes)}, next);
  });
}

}  // namespace

FftKernels FftKernels::cuda() {
  return {[](const Device&) { return TableHome{}; }, detail::prepare, detail::transform};
}

}  // namespace isokern::detail
