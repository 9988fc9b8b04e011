#include "isokern/detail/cuda_launch.cuh"
#include "ops/dsp/fir/kernels.hpp"
#include "ops/dsp/framing.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace dialect {
namespace {

constexpr u32 THREADS = tuning::fir::kGroupThreads;
constexpr u32 PER_THREAD = tuning::fir::kOutputsPerThread;
constexpr u32 SEGMENT = 256;

template <class T>
struct FirKernel {
  ISOKERN_SCALAR_ARITHMETIC(T)
  u32 thread_index, group_index;

  // clang-format off
#include "ops/dsp/fir/exact.cl"
#include "ops/dsp/fir/fir.cl"
  // clang-format on
};

template <class T, bool kTiles>
__global__ __launch_bounds__(THREADS) void filter_directly(T* signal, T* taps, T* destination, Fir fir,
                                                           u32 outputs) {
  FirKernel<T> kernel;
  kernel.thread_index = threadIdx.x;
  kernel.group_index = blockIdx.x;
  kernel.signal = signal;
  kernel.taps = taps;
  kernel.destination = destination;
  kernel.fir = fir;
  kernel.outputs = outputs;
  if constexpr (kTiles) {
    __shared__ T samples_at_hand[THREADS * PER_THREAD + SEGMENT];
    __shared__ __align__(16) T taps_at_hand[SEGMENT];
    kernel.samples_at_hand = samples_at_hand;
    kernel.taps_at_hand = taps_at_hand;
    kernel.filter_tiles();
  } else {
    kernel.filter_each();
  }
}

void launch_filter(const Device& device, const FirJob& job) {
  constexpr int64_t kTile = THREADS * PER_THREAD;
  const bool tiles = job.suits_tiles(kTile);
  const int64_t planes = job.rows * job.out.parts();
  const int64_t groups =
      tiles ? planes * ceil_div(job.out.length, kTile) : ceil_div(planes * job.out.length, THREADS);
  visit_float(part_dtype(job.out.dtype), [&]<class T>(T) {
    launch(CudaScope(device), tiles ? filter_directly<T, true> : filter_directly<T, false>, {groups, THREADS},
           static_cast<T*>(job.signal.data), static_cast<T*>(job.taps.data), static_cast<T*>(job.out.data),
           job.shape(), static_cast<u32>(planes * job.out.length));
  });
}

}  // namespace
}  // namespace dialect

FirKernels FirKernels::cuda() { return {dialect::launch_filter}; }

}  // namespace isokern::detail
