#include <cmath>

#include "core/dtypes.hpp"
#include "isokern/detail/cuda_launch.cuh"
#include "isokern/detail/memory.hpp"
#include "math/reals.hpp"
#include "ops/copula/kernels/kernels.hpp"

namespace isokern::detail {
namespace dialect {
namespace {

constexpr u32 THREADS = 256;

template <class T>
struct PairKernel;

// clang-format off
// NOLINTBEGIN(readability-duplicate-include)
#define F64 0
template <>
struct PairKernel<float> : ScalarReals<float> {
  u32 thread_index, group_index;
#include "ops/copula/families/all.cl"
#include "ops/copula/kernels/pair.cl"
};
#undef F64

#define F64 1
template <>
struct PairKernel<double> : ScalarReals<double> {
  u32 thread_index, group_index;
#include "ops/copula/families/all.cl"
#include "ops/copula/kernels/pair.cl"
};

struct VineKernel : ScalarReals<double> {
  u32 thread_index, group_index;
#include "ops/copula/families/all.cl"
#include "ops/copula/kernels/vine.cl"
};

struct BatchKernel : ScalarReals<double> {
  u32 thread_index, group_index;
#include "ops/copula/families/all.cl"
#include "ops/copula/kernels/batch.cl"
};

#define BASIC_FAMILIES 1
struct BasicVineKernel : ScalarReals<double> {
  u32 thread_index, group_index;
#include "ops/copula/families/all.cl"
#include "ops/copula/kernels/vine.cl"
};
#undef BASIC_FAMILIES
#undef F64
// NOLINTEND(readability-duplicate-include)
// clang-format on

template <class Kernel, void (Kernel::*kEntry)()>
__global__ __launch_bounds__(THREADS) void run_copula(Kernel kernel) {
  kernel.thread_index = threadIdx.x;
  kernel.group_index = blockIdx.x;
  (kernel.*kEntry)();
}

template <class Kernel>
Kernel kernel_with(const void* constants, const Clip& clip) {
  using T = typename Kernel::real;
  Kernel kernel{};
  kernel.constants = static_cast<T*>(const_cast<void*>(constants));
  kernel.least = static_cast<T>(clip.least);
  kernel.least_complement = static_cast<T>(clip.least_complement);
  kernel.not_a_number = NAN;
  return kernel;
}

template <class T>
PairKernel<T> kernel_for(const PairJob& job) {
  auto kernel = kernel_with<PairKernel<T>>(job.constants, job.clip);
  kernel.firsts = static_cast<T*>(job.first);
  kernel.seconds = static_cast<T*>(job.second);
  kernel.log_pdfs = static_cast<T*>(job.log_pdf);
  kernel.hfunc1s = static_cast<T*>(job.hfunc1);
  kernel.hfunc2s = static_cast<T*>(job.hfunc2);
  kernel.count = job.count;
  kernel.pair_op = job.op;
  return kernel;
}

void launch_pair(const Device& device, const PairJob& job) {
  visit_float(job.dtype, [&]<class T>(T) {
    const LaunchShape shape{ceil_div(job.count, THREADS), THREADS};
    if (job.op.task == GIVE_CDF) {
      launch(CudaScope(device), run_copula<PairKernel<T>, &PairKernel<T>::any_cdf>, shape,
             kernel_for<T>(job));
    } else {
      launch(CudaScope(device), run_copula<PairKernel<T>, &PairKernel<T>::any_pair>, shape,
             kernel_for<T>(job));
    }
  });
}

void launch_gaussian(const Device& device, const PairJob& job, std::span<const double> constants) {
  visit_float(job.dtype, [&]<class T>(T) {
    PairKernel<T> kernel = kernel_for<T>(job);
    kernel.rho_anchor = static_cast<T>(constants[RHO_ANCHOR]);
    kernel.rho_gap = static_cast<T>(constants[RHO_GAP]);
    kernel.rho_inverse_spread = static_cast<T>(constants[INVERSE_SPREAD]);
    kernel.rho_log_scale = static_cast<T>(constants[LOG_SCALE]);
    launch(CudaScope(device), run_copula<PairKernel<T>, &PairKernel<T>::gaussian_pair>,
           {ceil_div(job.count, THREADS), THREADS}, kernel);
  });
}

void launch_batch(const Device& device, const BatchJob& job) {
  auto kernel = kernel_with<BatchKernel>(job.constants, job.clip);
  kernel.items = const_cast<Quad*>(job.words);
  kernel.firsts = const_cast<double*>(job.firsts);
  kernel.seconds = const_cast<double*>(job.seconds);
  kernel.outputs = job.outputs;
  kernel.padded_rows = job.padded_rows;
  kernel.groups_per_item = ceil_div(job.padded_rows, THREADS);
  const LaunchShape shape{std::ssize(job.items) * kernel.groups_per_item, THREADS};
  if (job.is_discrete) {
    launch(CudaScope(device), run_copula<BatchKernel, &BatchKernel::discrete_batch>, shape, kernel);
  } else {
    launch(CudaScope(device), run_copula<BatchKernel, &BatchKernel::pair_batch>, shape, kernel);
  }
}

template <class Kernel, void (Kernel::*kEntry)()>
void launch_rows(const Device& device, const VineJob& job, Kernel kernel) {
  kernel.lanes = job.lanes(INT64_MAX);
  const auto slots = scratch<double>(device, job.slots * kernel.lanes);
  kernel.slots = slots.get();
  kernel.steps = job.steps;
  kernel.step_count = job.step_count;
  kernel.source = job.source;
  kernel.destination = job.destination;
  kernel.results = job.results;
  kernel.gives_log_pdf = job.results == nullptr;
  kernel.variables = job.variables;
  kernel.rows = job.rows;
  launch(CudaScope(device), run_copula<Kernel, kEntry>, {ceil_div(kernel.lanes, THREADS), THREADS}, kernel);
}

void launch_vine(const Device& device, const VineJob& job) {
  if (job.is_basic) {
    return launch_rows<BasicVineKernel, &BasicVineKernel::vine_rows>(
        device, job, kernel_with<BasicVineKernel>(job.constants, job.clip));
  }
  auto kernel = kernel_with<VineKernel>(job.constants, job.clip);
  if (job.left_columns == nullptr)
    return launch_rows<VineKernel, &VineKernel::vine_rows>(device, job, kernel);
  kernel.left_columns = job.left_columns;
  kernel.source_width = job.source_width;
  launch_rows<VineKernel, &VineKernel::discrete_vine_rows>(device, job, kernel);
}

}  // namespace
}  // namespace dialect

CopulaKernels CopulaKernels::cuda() {
  return {dialect::launch_pair, dialect::launch_gaussian, dialect::launch_batch, dialect::launch_vine};
}

}  // namespace isokern::detail
