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
#undef F64
// NOLINTEND(readability-duplicate-include)
// clang-format on

template <class Kernel, void (Kernel::*kEntry)()>
__global__ __launch_bounds__(THREADS) void run_copula(Kernel kernel) {
  kernel.thread_index = threadIdx.x;
  kernel.group_index = blockIdx.x;
  (kernel.*kEntry)();
}

template <class T>
PairKernel<T> kernel_for(const PairJob& job) {
  PairKernel<T> kernel{};
  kernel.constants = static_cast<T*>(job.constants);
  kernel.least = static_cast<T>(job.clip.least);
  kernel.least_complement = static_cast<T>(job.clip.least_complement);
  kernel.not_a_number = NAN;
  kernel.firsts = static_cast<T*>(job.first);
  kernel.seconds = static_cast<T*>(job.second);
  kernel.log_pdfs = static_cast<T*>(job.log_pdf);
  kernel.hfunc1s = static_cast<T*>(job.hfunc1);
  kernel.hfunc2s = static_cast<T*>(job.hfunc2);
  kernel.count = job.count;
  kernel.pair_rule = job.rule;
  return kernel;
}

void launch_pair(const Device& device, const PairJob& job) {
  visit_float(job.dtype, [&]<class T>(T) {
    launch(CudaScope(device), run_copula<PairKernel<T>, &PairKernel<T>::any_pair>,
           {ceil_div(job.count, THREADS), THREADS}, kernel_for<T>(job));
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

void launch_vine(const Device& device, const VineJob& job) {
  VineKernel kernel{};
  kernel.lanes = job.lanes(INT64_MAX);
  const auto slots = scratch<double>(device, job.slots * kernel.lanes);
  kernel.slots = slots.get();
  kernel.constants = job.constants;
  kernel.least = job.clip.least;
  kernel.least_complement = job.clip.least_complement;
  kernel.not_a_number = NAN;
  kernel.steps = job.steps;
  kernel.step_count = job.step_count;
  kernel.source = job.source;
  kernel.destination = job.destination;
  kernel.results = job.results;
  kernel.gives_log_pdf = job.results == nullptr;
  kernel.variables = job.variables;
  kernel.rows = job.rows;
  launch(CudaScope(device), run_copula<VineKernel, &VineKernel::vine_rows>,
         {ceil_div(kernel.lanes, THREADS), THREADS}, kernel);
}

}  // namespace
}  // namespace dialect

CopulaKernels CopulaKernels::cuda() {
  return {dialect::launch_pair, dialect::launch_gaussian, dialect::launch_vine};
}

}  // namespace isokern::detail
