#include <cmath>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "math/cpu_targets.hpp"
#include "ops/copula/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/copula/kernels/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "math/reals-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

using dialect::Quad;
using dialect::Rule;

template <class T>
struct Copulas;

// clang-format off
// NOLINTBEGIN(readability-duplicate-include)
#define F64 0
template <>
struct Copulas<float> : VectorReals<float> {
#include "ops/copula/families/all.cl"
};
#undef F64

#define F64 1
template <>
struct Copulas<double> : VectorReals<double> {
#include "ops/copula/families/all.cl"
#include "ops/copula/kernels/program.cl"
};
#undef F64
// NOLINTEND(readability-duplicate-include)
// clang-format on

template <class T>
HWY_INLINE Copulas<T> copulas_with(void* constants, const Clip& clip) {
  Copulas<T> math{};
  math.constants = static_cast<T*>(constants);
  math.least = math.literal(clip.least);
  math.least_complement = math.literal(clip.least_complement);
  math.not_a_number = math.literal(NAN);
  return math;
}

/// `gaussian` holds the constants of the Gaussian batch.
template <class T, bool kGaussian>
void pair_rows(const PairJob job, const double* gaussian, int64_t begin, int64_t end) {
  Copulas<T> math = copulas_with<T>(job.constants, job.clip);
  typename Copulas<T>::Ellipse ellipse{};
  if constexpr (kGaussian) {
    ellipse = {math.literal(gaussian[RHO_ANCHOR]), math.literal(gaussian[RHO_GAP]),
               math.literal(gaussian[INVERSE_SPREAD]), math.literal(gaussian[LOG_SCALE])};
  }
  for (int64_t row = begin; row < end; row += math.kCount) {
    const auto u1 = math.load(static_cast<const T*>(job.first) + row, end - row);
    const auto u2 = math.load(static_cast<const T*>(job.second) + row, end - row);
    typename Copulas<T>::Outcome outcome;
    if constexpr (kGaussian) {
      outcome = math.gaussian_outcome(ellipse, u1, u2);
    } else {
      outcome = math.pair_outcome(job.rule, u1, u2);
    }
    if (job.log_pdf != nullptr) math.store(outcome.log_pdf, static_cast<T*>(job.log_pdf) + row, end - row);
    if (job.hfunc1 != nullptr) math.store(outcome.hfunc1, static_cast<T*>(job.hfunc1) + row, end - row);
    if (job.hfunc2 != nullptr) math.store(outcome.hfunc2, static_cast<T*>(job.hfunc2) + row, end - row);
  }
}

void pair_part(const PairJob& job, const double* gaussian, int64_t begin, int64_t end) {
  const bool wide = job.dtype == DType::float64;
  if (gaussian != nullptr)
    return (wide ? pair_rows<double, true> : pair_rows<float, true>)(job, gaussian, begin, end);
  (wide ? pair_rows<double, false> : pair_rows<float, false>)(job, nullptr, begin, end);
}

void vine_part(const VineJob& job, int64_t begin, int64_t end) {
  using real = Reals<double>;
  Copulas<double> math = copulas_with<double>(job.constants, job.clip);
  const auto slots = scratch_bytes(Device(), job.slots * static_cast<int64_t>(sizeof(real)));
  math.slots = static_cast<real*>(slots.get());
  math.steps = job.steps;
  math.step_count = job.step_count;
  const int64_t width = job.variables;
  for (int64_t row = begin; row < end; row += math.kCount) {
    real missing = math.literal(0);
    for (int64_t column = 0; column < width; ++column) {
      const real u = math.load(job.source + row * width + column, end - row, width);
      missing = math.select(missing, math.not_a_number, math.is_no_probability(u));
      math.slots[column] = math.clipped_tail_of(u);
    }
    const real log_pdf = math.run_steps(0, 1);
    if (job.results == nullptr) {
      math.store(math.select(log_pdf, missing, math.is_nan(missing)), job.destination + row, end - row);
      continue;
    }
    for (int64_t column = 0; column < width; ++column) {
      const real p = math.probability_of(math.slots[job.results[column]]);
      math.store(math.select(p, missing, math.is_nan(missing)), job.destination + row * width + column,
                 end - row, width);
    }
  }
}

}  // namespace
}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {
namespace {

HWY_EXPORT(pair_part);
HWY_EXPORT(vine_part);

/// The rows for a thread's task, if each takes `cost` pair copulas.
int64_t grain_for(int64_t cost) {
  constexpr int64_t kWidest = 32;
  return ceil_div(4096 / kWidest, cost) * kWidest;
}

void run_gaussian(const Device& device, const PairJob& job, std::span<const double> constants) {
  for_each_part(device, job.count, grain_for(1), [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(pair_part)(job, constants.data(), begin, end);
  });
}

void run_pair(const Device& device, const PairJob& job) { run_gaussian(device, job, {}); }

void run_vine(const Device& device, const VineJob& job) {
  for_each_part(device, job.rows, grain_for(ceil_div(job.step_count + job.variables, 4)),
                [&](int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(vine_part)(job, begin, end); });
}

}  // namespace

CopulaKernels CopulaKernels::cpu() { return {run_pair, run_gaussian, run_vine}; }

}  // namespace isokern::detail
#endif
