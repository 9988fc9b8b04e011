#include "core/backend.hpp"
#include "ops/dsp/fft/cuda_stage.cuh"

namespace isokern::detail {
namespace dialect {
namespace {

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

template <class T, u32 kPlain>
__global__ __launch_bounds__(2 * kStageThreads,
                             sizeof(T) == 4 ? 2 : 1) void fft_in_shared(StageLaunch launch) {
  InShared<T, kPlain> kernel;
  bind(kernel, launch);
  kernel.schedule = static_cast<u32*>(const_cast<void*>(launch.schedule));
  kernel.transform_in_shared();
}

template <class T, u32 kLength, u32 kWhole, u32 kFused>
__global__ __launch_bounds__(kStageThreads,
                             sizeof(T) == 8 ? 2 : 4 - kFused) void fft_in_registers(StageLaunch launch) {
  InRegisters<T, kLength, kWhole, kFused> kernel;
  bind(kernel, launch);

  kernel.transform_in_registers();
}

}  // namespace
}  // namespace dialect

namespace {

template <class T, uint32_t kLength, uint32_t kLongest, uint32_t kWhole, uint32_t kFused>
StageFunction of_length(uint32_t length) {
  if constexpr (kLength < kLongest) {
    if (length > kLength) return of_length<T, 2 * kLength, kLongest, kWhole, kFused>(length);
  }
  return dialect::fft_in_registers<T, kLength, kWhole, kFused>;
}

template <class T>
StageFunction function_for(const StageLaunch& next) {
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
  const CudaScope scope(device);
  return prepare_stages(device, length, dtype,
                        {dialect::kStageThreads, large_tile_bytes(device), has_clusters(scope)});
}

void transform(const Device& device, const FftJob& job) {
  const CudaScope scope(device);
  run_stages(device, job, [&](const StageLaunch& next) {
    if (next.kernel == StageLaunch::Kernel::clustered) return launch_clustered(scope, next);
    const StageFunction function =
        job.tables->dtype == DType::complex64 ? function_for<float>(next) : function_for<double>(next);
    if (next.tile_bytes > dialect::kStageThreads * kTileBytesPerThread) {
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
