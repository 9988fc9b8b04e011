#include "core/backend.hpp"
#include "ops/dsp/fft/cuda_stage.cuh"
#include "ops/dsp/fft/ptx/recurring.hpp"

namespace isokern::detail {
namespace dialect {
namespace {

/// What a multiprocessor runs at once, with the registers that a thread needs for 16 points.
template <class T>
constexpr u32 kResidentThreads = sizeof(T) == 4 ? 1024 : 512;

template <class T>
struct InShared {
  ISOKERN_SCALAR_ARITHMETIC(T)
  u32 THREADS;
  u32 thread_index, group_index;
  const Pass* passes;

  __device__ static u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }
  __device__ Pass pass_at(u32 turn) const { return passes[turn]; }

  // clang-format off
#include "math/complex_arithmetic.cl"
#include "math/butterflies.cl"
#include "ops/dsp/fft/arguments.cl"
#include "ops/dsp/fft/tile_lines.cl"
#include "ops/dsp/fft/tile_passes.cl"
#include "ops/dsp/fft/tile_edges.cl"
#include "ops/dsp/fft/in_shared.cl"
  // clang-format on
};

template <class T>
__global__ __launch_bounds__(kResidentThreads<T>, 1) void fft_in_shared(StageLaunch launch) {
  InShared<T> kernel;
  bind(kernel, launch);
  kernel.THREADS = blockDim.x;
  kernel.passes = launch.passes;
  kernel.loads = launch.loads;
  kernel.stores = launch.stores;
  kernel.turns = launch.turns();
  kernel.line_table = reinterpret_cast<Quad*>(kernel.tile) + launch.line_table;
  kernel.transform_in_shared();
}

template <class T, u32 kLength, u32 kWhole, u32 kFused,
          u32 kThreads = InRegisters<T, kLength, kWhole, kFused>::THREADS>
__global__ __launch_bounds__(kThreads,
                             kResidentThreads<T> / kThreads -
                                 (sizeof(T) == 4 ? kFused : 0)) void fft_in_registers(StageLaunch launch) {
  InRegisters<T, kLength, kWhole, kFused> kernel;
  bind(kernel, launch);
  if constexpr (kWhole != 0 && kFused == 0) {
    kernel.UNPACKS = launch.output.real_length != 0;
    kernel.transform_whole();
  } else {
    kernel.transform_in_registers();
  }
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
  if (next.kernel == StageLaunch::Kernel::in_shared) return dialect::fft_in_shared<T>;
  if (next.kernel == StageLaunch::Kernel::whole)
    return is_fused ? of_length<T, 256, 4096, 1, 1>(length)
                    : of_length<T, 256, 16 * dialect::kResidentThreads<T>, 1, 0>(length);
  // Only float32 has such stages.
  return is_fused ? dialect::fft_in_registers<float, kFusedStage, 0, 1>
                  : of_length<float, 16, 1024, 0, 0>(length);
}

std::shared_ptr<const FftTables> prepare(const Device& device, int64_t length, DType dtype) {
  const CudaScope scope(device);
  return prepare_stages(device, length, dtype,
                        {.group_threads = dialect::kStageThreads,
                         .most_threads = dtype == DType::complex64 ? dialect::kResidentThreads<float>
                                                                   : dialect::kResidentThreads<double>,
                         .most_bytes = backend_of(device).shared_bytes(device.index()),
                         .merges_passes = true,
                         .has_clusters = has_clusters(scope)});
}

void transform(const Device& device, const FftJob& job) {
  const CudaScope scope(device);
  run_stages(device, job, [&](const StageLaunch& next) {
    if (next.kernel == StageLaunch::Kernel::clustered) return launch_clustered(scope, next);
    if (fft_ptx::launch_if_recurring(device, static_cast<const StageTables&>(*job.tables), next)) return;
    const StageFunction function =
        job.tables->dtype == DType::complex64 ? function_for<float>(next) : function_for<double>(next);
    launch(scope, function,
           {next.groups, static_cast<int>(next.group_threads), static_cast<int>(next.tile_bytes)}, next);
  });
}

bool try_segments(const Device& device, const FftJob& job, const SegmentSteps& steps) {
  const CudaScope scope(device);
  const std::optional<StageLaunch> only = launch_of_segments(job, steps);
  return only && fft_ptx::launch_if_recurring(device, static_cast<const StageTables&>(*job.tables), *only);
}

}  // namespace

FftKernels FftKernels::cuda() {
  return {[](const Device&) { return TableHome{}; }, detail::prepare, detail::transform,
          detail::try_segments};
}

}  // namespace isokern::detail
