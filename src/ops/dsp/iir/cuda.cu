#include <bit>

#include "isokern/detail/cuda_launch.cuh"
#include "ops/dsp/iir/kernels.hpp"

namespace isokern::detail {
namespace dialect {
namespace {

using iir::Iir;

constexpr u32 THREADS = 64;
constexpr u32 BLOCK = iir::kBlock;

#include "ops/dsp/iir/scalar_kernels.inc"

template <class T, u32 SECTIONS, u32 ORDER>
struct BlockKernel {
  ISOKERN_SCALAR_ARITHMETIC(T)
  static constexpr u32 TILE = 128 / sizeof(T);
  u32 thread_index, group_index;

  // clang-format off
#include "ops/dsp/iir/cascade.cl"
#include "ops/dsp/iir/blocks.cl"
  // clang-format on
};

template <class T, u32 kSections, u32 kOrder>
__global__ __launch_bounds__(THREADS) void filter_blocks(iir::Job job) {
  using Kernel = BlockKernel<T, kSections, kOrder>;
  __shared__ T tile[THREADS * (Kernel::TILE + 1)];
  __shared__ u32 firsts[THREADS];
  __shared__ u32 counts[THREADS];
  Kernel kernel;
  kernel.thread_index = threadIdx.x;
  kernel.group_index = blockIdx.x;
  kernel.job = job.shape;
  // A table starts its allocation, so a sample's weights in the basis can be loaded four at a time.
  kernel.coefficients = static_cast<T*>(__builtin_assume_aligned(job.table, 16));
  kernel.signal = static_cast<T*>(job.input);
  kernel.starts = static_cast<T*>(job.starts);
  kernel.destination = static_cast<T*>(job.output);
  kernel.ends = static_cast<T*>(job.ends);
  kernel.tile = tile;
  kernel.firsts = firsts;
  kernel.counts = counts;
  kernel.run_blocks();
}

template <class T, u32 kStates>
__global__ __launch_bounds__(THREADS) void carry_groups(iir::Job job) {
  const auto group = static_cast<u32>(global_thread() / Carrier<T, kStates>::kLanes);
  if (group < job.shape.lines * job.shape.parts) Carrier<T, kStates>(job).carry_group(group);
}

template <class T>
__global__ __launch_bounds__(THREADS) void filter_lines(iir::Job job) {
  if (global_thread() < job.shape.lines) Sequencer<T>(job).run_line(global_thread());
}

template <class T, bool kCarries>
struct Launcher {
  const Device& device;
  const iir::Job& job;

  template <u32 kSections, u32 kOrder>
  void operator()() const {
    const auto kernel = kCarries ? carry_groups<T, kSections * kOrder> : filter_blocks<T, kSections, kOrder>;
    const int64_t lanes = kCarries ? Carrier<T, kSections * kOrder>::kLanes : 1;
    launch(CudaScope(device), kernel, {ceil_div(lanes * job.shape.lines * job.shape.parts, THREADS), THREADS},
           job);
  }
};

template <bool kCarries>
void launch_parts(const Device& device, const iir::Job& job) {
  if (job.dtype == DType::float32) return iir::visit_form(job.form, Launcher<float, kCarries>{device, job});
  iir::visit_form(job.form, Launcher<double, kCarries>{device, job});
}

void launch_lines(const Device& device, const iir::Job& job) {
  launch(CudaScope(device), job.dtype == DType::float32 ? filter_lines<float> : filter_lines<double>,
         {ceil_div(int64_t{job.shape.lines}, THREADS), THREADS}, job);
}

}  // namespace
}  // namespace dialect

iir::Kernels iir::Kernels::cuda() {
  return {dialect::launch_parts<false>, dialect::launch_parts<true>, dialect::launch_lines};
}

}  // namespace isokern::detail
