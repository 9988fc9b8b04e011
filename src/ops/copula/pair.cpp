#include "isokern/copula/pair.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "core/layout.hpp"
#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/front.hpp"
#include "ops/copula/families/families.hpp"
#include "ops/copula/families/tau.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/plans.hpp"
#include "ops/copula/work.hpp"
#include "parallel/pipeline.hpp"

namespace isokern {
namespace detail {
namespace {

using copula::Family;

struct PairFunctionInfo {
  std::string_view name;
  uint32_t task;
};

PairFunctionInfo info_of(PairFunction function) {
  constexpr std::array<PairFunctionInfo, 6> kFunctions = {{{"log_pdf", GIVE_LOG_PDF},
                                                           {"hfunc1", GIVE_HFUNC1},
                                                           {"hfunc2", GIVE_HFUNC2},
                                                           {"hinv1", GIVE_HFUNC1 | INVERTED},
                                                           {"hinv2", GIVE_HFUNC2 | INVERTED},
                                                           {"cdf", GIVE_CDF}}};
  return kFunctions.at(static_cast<size_t>(function));
}

bool negates_tau(int rotation) { return rotation == 90 || rotation == 270; }

PairConstants checked_constants(Family family, std::span<const double> parameters, int rotation) {
  PairConstants constants;
  with_standard_floats([&] {
    expect_valid_parameters(family, parameters);
    expect_valid_rotation(family, rotation);
    constants = pair_constants(family, parameters, rotation);
  });
  return constants;
}

ArraySpec pair_result(std::string_view operation, const ArraySpec& u1, const ArraySpec& u2,
                      std::optional<DType> requested) {
  expect_same_shape(operation, u1, u2);
  const bool is_narrow = u1.dtype == DType::float32 && u2.dtype == DType::float32;
  const DType dtype = requested.value_or(is_narrow ? DType::float32 : DType::float64);
  if (!is_float(dtype) || is_half(dtype)) {
    throw InvalidArgument(
        fmt::format("{}: dtype must be float32 or float64, not {}", operation, dtype_name(dtype)));
  }
  return {u1.shape, dtype};
}

Output pair_output(std::string_view operation, const std::optional<Array>& out, const ArraySpec& result,
                   const Array& u1, const Array& u2) {
  Output output(operation, out, result, u1.device());
  output.expect_in_place_or_apart(u1);
  output.expect_in_place_or_apart(u2);
  return output;
}

Device pair_device(const std::optional<Device>& requested, const Array& u1, const Array& u2, DType dtype,
                   const Work& work) {
  return choose_device(requested, u1.device().is_gpu() ? u1.device() : u2.device(),
                       math_demand(dtype, Divides::yes, work));
}

void for_each_job(const Device& device, const Clip& clip, const Array& u1, const Array& u2,
                  std::initializer_list<Array> targets,
                  FunctionRef<void(PairJob, std::span<void* const>)> work) {
  const DType dtype = targets.begin()->dtype();
  const Array first = real_numbers(u1, dtype);
  const Array second = real_numbers(u2, dtype);
  std::vector<Column> columns = {input_column(first), input_column(second)};
  for (const Array& target : targets) columns.push_back(output_column(target));
  const auto run_chunk = [&](const Chunk& chunk) {
    work({.dtype = dtype,
          .clip = clip,
          .count = chunk.count,
          .first = chunk.columns[0],
          .second = chunk.columns[1]},
         chunk.columns.subspan(2));
  };
  run_pipeline(device, first.size(), columns, run_chunk, device.is_gpu() ? kMostJobNumbers : 1 << 24);
}

Array evaluated(const copula::Pair& pair, PairFunction function, const Array& u1, const Array& u2,
                const copula::PairOptions& options) {
  const PairPlan plan(function, spec_of(u1), spec_of(u2), options);
  Output output = pair_output(info_of(function).name, options.out, plan.result, u1, u2);
  plan.run(pair, u1, u2, options, output.target());
  return std::move(output).finish();
}

}  // namespace

PairPlan::PairPlan(PairFunction wanted, const ArraySpec& u1, const ArraySpec& u2,
                   const copula::PairOptions& options)
    : function(wanted),
      result(pair_result(info_of(function).name, u1, u2, options.dtype)),
      clip(clip_of(info_of(function).name, options.clip_eps, result.dtype)) {}

void PairPlan::run(const copula::Pair& pair, const Array& u1, const Array& u2,
                   const copula::PairOptions& options, const Array& output) const {
  const PairConstants& constants = PairAccess::constants(pair);
  const uint32_t task = info_of(function).task;
  const Device device =
      pair_device(options.device, u1, u2, result.dtype,
                  pair_work(pair.family(), (task & INVERTED) != 0, output.size(), result.dtype));
  const Array values = real_numbers(Array::from(constants.values), result.dtype).to(memory_of(device));
  for_each_job(device, clip, u1, u2, {output}, [&](PairJob job, std::span<void* const> outputs) {
    job.op = constants.op(task);
    job.constants = values.raw_data();
    ((task & (GIVE_LOG_PDF | GIVE_CDF)) != 0 ? job.log_pdf
                                             : ((task & GIVE_HFUNC1) != 0 ? job.hfunc1 : job.hfunc2)) =
        outputs[0];
    kernels_for<CopulaKernels>(device).pair(device, job);
  });
}

GaussianPairPlan::GaussianPairPlan(const ArraySpec& u1, const ArraySpec& u2, double rho,
                                   const copula::GaussianPairOptions& options)
    : constants(checked_constants(Family::gaussian, {&rho, 1}, 0)) {
  results.fill(pair_result("gaussian_pair", u1, u2, options.dtype));
  clip = clip_of("gaussian_pair", options.clip_eps, results[0].dtype);
}

void GaussianPairPlan::run(const Array& u1, const Array& u2, const copula::GaussianPairOptions& options,
                           const copula::GaussianPairResult& outputs) const {
  const DType dtype = results[0].dtype;
  const Device device =
      pair_device(options.device, u1, u2, dtype, pair_work(Family::gaussian, false, u1.size(), dtype, 3));
  for_each_job(device, clip, u1, u2, {outputs.log_pdf, outputs.cond_on_second, outputs.cond_on_first},
               [&](PairJob job, std::span<void* const> targets) {
                 job.log_pdf = targets[0];
                 job.hfunc1 = targets[1];
                 job.hfunc2 = targets[2];
                 kernels_for<CopulaKernels>(device).gaussian(device, job, constants.values);
               });
}

}  // namespace detail

namespace copula {

using namespace detail;

GaussianPairResult gaussian_pair(const Array& u1, const Array& u2, double rho,
                                 const GaussianPairOptions& options) {
  const GaussianPairPlan plan(spec_of(u1), spec_of(u2), rho, options);
  std::array<std::optional<Array>, 3> outs;
  if (options.out) {
    const auto& [log_pdf, first, second] = *options.out;
    outs = {log_pdf, first, second};
  }
  const auto output = [&](size_t k) {
    return pair_output("gaussian_pair", outs[k], plan.results[k], u1, u2);
  };
  std::array outputs = {output(0), output(1), output(2)};
  for (size_t k = 0; k < outs.size(); ++k) {
    const std::optional<Array>& own = outs[k];
    const std::optional<Array>& next = outs[(k + 1) % outs.size()];
    if (own && next && share_elements(*own, *next))
      throw InvalidArgument("gaussian_pair: two of the outputs overlap; give each memory of its own");
  }
  plan.run(u1, u2, options, {outputs[0].target(), outputs[1].target(), outputs[2].target()});
  return {std::move(outputs[0]).finish(), std::move(outputs[1]).finish(), std::move(outputs[2]).finish()};
}

Pair::Pair(Family family, std::vector<double> parameters, int rotation)
    : family_(family),
      parameters_(std::move(parameters)),
      rotation_(rotation),
      parameter_count_(detail::parameter_count(family)),
      constants_(std::make_shared<PairConstants>(checked_constants(family, parameters_, rotation))) {}

Pair Pair::from_tau(Family family, double tau, int rotation, std::optional<double> nu) {
  const std::string_view name = family_name(family);
  expect_valid_rotation(family, rotation);
  if (family > Family::joe)
    throw InvalidArgument(fmt::format("{}: tau does not decide its parameters", name));
  if (!(std::abs(tau) < 1) || (family == Family::indep && tau != 0)) {
    throw InvalidArgument(fmt::format("{}: tau must {}, not {}", name,
                                      family == Family::indep ? "be 0" : "lie between -1 and 1", tau));
  }
  if (can_rotate(family) && (negates_tau(rotation) ? tau > 0 : tau < 0)) {
    throw InvalidArgument(fmt::format("{}: a tau of {} needs the rotation {}, not {}", name, tau,
                                      tau < 0 ? "90 or 270" : "0 or 180", rotation));
  }
  if (nu.has_value() != (family == Family::student))
    throw InvalidArgument(
        fmt::format("{}: {}", name, nu ? "has no nu" : "tau does not decide nu; give it too"));
  if (family == Family::indep) return {};
  std::vector<double> parameters;
  with_standard_floats(
      [&] { parameters = {parameter_of(family, can_rotate(family) ? std::abs(tau) : tau)}; });
  if (nu) parameters.push_back(*nu);
  return Pair(family, parameters, rotation);
}

double Pair::tau() const {
  double tau = 0;
  with_standard_floats([&] { tau = tau_of(family_, parameters_); });
  return negates_tau(rotation_) ? -tau : tau;
}

Pair Pair::swapped() const {
  if (!negates_tau(rotation_) && family_ < Family::tawn) return *this;
  std::vector<double> parameters = family_ == Family::tll ? transposed_grid(parameters_) : parameters_;
  if (family_ == Family::tawn) std::swap(parameters[0], parameters[1]);
  const int rotation = negates_tau(rotation_) ? 360 - rotation_ : rotation_;
  return PairAccess::with_summary(
      PairAccess::made(family_, std::move(parameters), rotation, parameter_count_), fitted_);
}

Array Pair::log_pdf(const Array& u1, const Array& u2, const PairOptions& options) const {
  return evaluated(*this, PairFunction::log_pdf, u1, u2, options);
}

Array Pair::cdf(const Array& u1, const Array& u2, const PairOptions& options) const {
  return evaluated(*this, PairFunction::cdf, u1, u2, options);
}

Array Pair::hfunc1(const Array& u1, const Array& u2, const PairOptions& options) const {
  return evaluated(*this, PairFunction::hfunc1, u1, u2, options);
}

Array Pair::hfunc2(const Array& u1, const Array& u2, const PairOptions& options) const {
  return evaluated(*this, PairFunction::hfunc2, u1, u2, options);
}

Array Pair::hinv1(const Array& u1, const Array& p, const PairOptions& options) const {
  return evaluated(*this, PairFunction::hinv1, u1, p, options);
}

Array Pair::hinv2(const Array& p, const Array& u2, const PairOptions& options) const {
  return evaluated(*this, PairFunction::hinv2, p, u2, options);
}

}  // namespace copula
}  // namespace isokern
