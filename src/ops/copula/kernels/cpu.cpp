#include <cmath>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "math/cpu_targets.hpp"
#include "ops/copula/kernels/kernels.hpp"
#include "ops/copula/tuning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/copula/kernels/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "math/reals-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

using dialect::PairOp;
using dialect::Quad;

template <class T>
struct Copulas;

// clang-format off
// NOLINTBEGIN(readability-duplicate-include)
#define HAS_GATHER 1
#define F64 0
template <>
struct Copulas<float> : VectorReals<float> {
#include "ops/copula/families/all.cl"
  HWY_INLINE real gathered(u32 first, real index) const { return gather(constants + first, index); }
};
#undef F64

#define F64 1
template <>
struct Copulas<double> : VectorReals<double> {
#include "ops/copula/families/all.cl"
#include "ops/copula/kernels/program.cl"
  HWY_INLINE real gathered(u32 first, real index) const { return gather(constants + first, index); }
};
#undef F64
#undef HAS_GATHER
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
  typename Copulas<T>::Correlation correlation{};
  if constexpr (kGaussian) {
    correlation = {math.literal(gaussian[RHO_ANCHOR]), math.literal(gaussian[RHO_GAP]),
                   math.literal(gaussian[INVERSE_SPREAD]), math.literal(gaussian[LOG_SCALE])};
  }
  for (int64_t row = begin; row < end; row += math.kCount) {
    const auto u1 = math.load(static_cast<const T*>(job.first) + row, end - row);
    const auto u2 = math.load(static_cast<const T*>(job.second) + row, end - row);
    typename Copulas<T>::PairValues values;
    if constexpr (kGaussian) {
      values = math.gaussian_values(correlation, u1, u2);
    } else {
      values = math.pair_values(job.op, u1, u2);
    }
    if (job.log_pdf != nullptr) math.store(values.log_pdf, static_cast<T*>(job.log_pdf) + row, end - row);
    if (job.hfunc1 != nullptr) math.store(values.hfunc1, static_cast<T*>(job.hfunc1) + row, end - row);
    if (job.hfunc2 != nullptr) math.store(values.hfunc2, static_cast<T*>(job.hfunc2) + row, end - row);
  }
}

template <class T>
void cdf_rows(const PairJob& job, int64_t begin, int64_t end) {
  Copulas<T> math = copulas_with<T>(job.constants, job.clip);
  for (int64_t row = begin; row < end; row += math.kCount) {
    const auto u1 = math.load(static_cast<const T*>(job.first) + row, end - row);
    const auto u2 = math.load(static_cast<const T*>(job.second) + row, end - row);
    math.store(math.pair_cdf(job.op, u1, u2), static_cast<T*>(job.log_pdf) + row, end - row);
  }
}

void pair_part(const PairJob& job, const double* gaussian, int64_t begin, int64_t end) {
  const bool wide = job.dtype == DType::float64;
  if (job.op.task == GIVE_CDF) return (wide ? cdf_rows<double> : cdf_rows<float>)(job, begin, end);
  if (gaussian != nullptr)
    return (wide ? pair_rows<double, true> : pair_rows<float, true>)(job, gaussian, begin, end);
  (wide ? pair_rows<double, false> : pair_rows<float, false>)(job, nullptr, begin, end);
}

void batch_part(const BatchJob& job, const BatchItem& item, int64_t begin, int64_t end) {
  auto* constants = const_cast<double*>(job.constants);
  const auto result_of = [&](uint32_t task) { return (item.op.task & task) != 0 ? item.result : nullptr; };
  if (job.is_discrete) {
    Copulas<double> math = copulas_with<double>(constants, job.clip);
    for (int64_t row = begin; row < end; row += math.kCount) {
      const auto result = math.discrete_result(
          item.op, math.load(item.first + row, end - row), math.load(item.first_left + row, end - row),
          math.load(item.second + row, end - row), math.load(item.second_left + row, end - row));
      math.store(result.value, item.result + row, end - row);
      if (item.result_left != nullptr) math.store(result.left, item.result_left + row, end - row);
    }
  } else {
    pair_part({DType::float64, item.op, job.clip, constants, item.count, const_cast<double*>(item.first),
               const_cast<double*>(item.second), result_of(GIVE_LOG_PDF), result_of(GIVE_HFUNC1),
               result_of(GIVE_HFUNC2)},
              nullptr, begin, end);
  }
  if (item.weights == nullptr) return;
  for (int64_t row = begin; row < end; ++row) item.result[row] *= item.weights[row];
}

void discrete_vine_rows(Copulas<double>& math, const VineJob& job, int64_t row, int64_t count) {
  using real = Reals<double>;
  const double* source = job.source + row * job.source_width;
  real missing = math.literal(0);
  for (int64_t column = 0; column < job.variables; ++column) {
    const real u = math.load(source + column, count, job.source_width);
    const real left = math.load(source + job.left_columns[column], count, job.source_width);
    missing = math.select(missing, math.not_a_number, math.is_no_interval(u, left));
    math.slots[2 * column] = math.clipped_tail_of(u);
    math.slots[2 * column + 1] = math.clipped_tail_of(left);
  }
  const real log_pdf = math.run_discrete_steps(0, 1);
  if (job.results == nullptr)
    return math.store(math.select(log_pdf, missing, math.is_nan(missing)), job.destination + row, count);
  for (int64_t column = 0; column < job.variables; ++column) {
    double* cells = job.destination + row * job.variables + column;
    const real* slot = math.slots + 2 * job.results[column];
    const real p = math.within_interval(slot[0], slot[1], math.load(cells, count, job.variables));
    math.store(math.select(p, missing, math.is_nan(missing)), cells, count, job.variables);
  }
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
    if (job.left_columns != nullptr) {
      discrete_vine_rows(math, job, row, end - row);
      continue;
    }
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
HWY_EXPORT(batch_part);
HWY_EXPORT(vine_part);

/// The rows for a thread's task, if each takes `cost` pair copulas.
int64_t grain_for(int64_t cost) {
  constexpr int64_t kWidest = 32;
  return ceil_div(tuning::kPairsPerThread / kWidest, cost) * kWidest;
}

void run_gaussian(const Device& device, const PairJob& job, std::span<const double> constants) {
  for_each_part(device, job.count, grain_for(1), [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(pair_part)(job, constants.data(), begin, end);
  });
}

void run_pair(const Device& device, const PairJob& job) { run_gaussian(device, job, {}); }

void run_items(const Device& device, const BatchJob& job) {
  const int64_t grain = grain_for(job.is_discrete ? tuning::kPairsPerDiscrete : 1);
  const int64_t parts = ceil_div(job.padded_rows, grain);
  const int64_t items = std::ssize(job.items);
  for_each_task(threads_for(device, items * job.padded_rows, grain), items * parts, [&](int64_t task, int) {
    const BatchItem& item = job.items[task / parts];
    const int64_t begin = task % parts * grain;
    HWY_DYNAMIC_DISPATCH(batch_part)(job, item, begin, std::min(begin + grain, item.count));
  });
}

void run_vine(const Device& device, const VineJob& job) {
  const int64_t steps = job.step_count * (job.left_columns != nullptr ? tuning::kPairsPerDiscrete : 1);
  for_each_part(device, job.rows, grain_for(ceil_div(steps + job.variables, 4)),
                [&](int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(vine_part)(job, begin, end); });
}

}  // namespace

CopulaKernels CopulaKernels::cpu() { return {run_pair, run_gaussian, run_items, run_vine}; }

}  // namespace isokern::detail
#endif
