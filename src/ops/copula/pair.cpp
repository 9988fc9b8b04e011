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
#include "parallel/pipeline.hpp"

namespace isokern::copula {
namespace {

using namespace detail;

bool negates_tau(int rotation) { return rotation == 90 || rotation == 270; }

Law checked_law(Family family, std::span<const double> parameters, int rotation) {
  Law law;
  with_standard_floats([&] {
    expect_valid_parameters(family, parameters);
    expect_valid_rotation(family, rotation);
    law = law_of(family, parameters, rotation);
  });
  return law;
}

/// The checked arguments of a call, and the precision and device that they lead to.
class PairCall {
 public:
  PairCall(std::string_view operation, const Array& u1, const Array& u2, const PairOptions& options)
      : operation_(operation), u1_(u1), u2_(u2) {
    expect_same_shape(operation, u1, u2);
    const bool is_narrow = u1.dtype() == DType::float32 && u2.dtype() == DType::float32;
    dtype_ = options.dtype.value_or(is_narrow ? DType::float32 : DType::float64);
    if (!is_float(dtype_) || is_half(dtype_)) {
      throw InvalidArgument(
          fmt::format("{}: dtype must be float32 or float64, not {}", operation, dtype_name(dtype_)));
    }
    clip_ = clip_of(operation, options.clip_eps, dtype_);
    device_ = choose_device(options.device, u1.device().is_gpu() ? u1.device() : u2.device(),
                            math_demand(dtype_, Divides::yes));
  }

  Output output(const std::optional<Array>& out) const {
    Output output(operation_, out, u1_.shape(), dtype_, u1_.device());
    for (const Array& input : {u1_, u2_}) output.expect_in_place_or_apart(input);
    return output;
  }

  void run_one(const Law& law, uint32_t task, const Array& target) const {
    const Array host = real_numbers(operation_, Array::from(law.constants), dtype_);
    const Array constants = host.to(memory_of(device_));
    for_each_job({target}, [&](PairJob job, std::span<void* const> outputs) {
      job.rule = law.rule(task);
      job.constants = constants.raw_data();
      ((task & GIVE_LOG_PDF) != 0 ? job.log_pdf : ((task & GIVE_HFUNC1) != 0 ? job.hfunc1 : job.hfunc2)) =
          outputs[0];
      kernels_for<CopulaKernels>(device_).pair(device_, job);
    });
  }

  void run_gaussian(const Law& law, const GaussianPairResult& targets) const {
    for_each_job({targets.log_pdf, targets.cond_on_second, targets.cond_on_first},
                 [&](PairJob job, std::span<void* const> outputs) {
                   job.log_pdf = outputs[0];
                   job.hfunc1 = outputs[1];
                   job.hfunc2 = outputs[2];
                   kernels_for<CopulaKernels>(device_).gaussian(device_, job, law.constants);
                 });
  }

 private:
  void for_each_job(std::initializer_list<Array> targets,
                    FunctionRef<void(PairJob, std::span<void* const>)> work) const {
    const Array first = real_numbers(operation_, u1_, dtype_);
    const Array second = real_numbers(operation_, u2_, dtype_);
    std::vector<Column> columns = {input_column(first), input_column(second)};
    for (const Array& target : targets) columns.push_back(output_column(target));
    const auto run_chunk = [&](const Chunk& chunk) {
      work({.dtype = dtype_,
            .clip = clip_,
            .count = chunk.count,
            .first = chunk.columns[0],
            .second = chunk.columns[1]},
           chunk.columns.subspan(2));
    };
    run_pipeline(device_, first.size(), columns, run_chunk, device_.is_gpu() ? kMostJobNumbers : 1 << 24);
  }

  std::string_view operation_;
  const Array& u1_;
  const Array& u2_;
  DType dtype_;
  Clip clip_{};
  Device device_;
};

Array evaluated(std::string_view operation, const Law& law, uint32_t task, const Array& u1, const Array& u2,
                const PairOptions& options) {
  const PairCall call(operation, u1, u2, options);
  Output output = call.output(options.out);
  call.run_one(law, task, output.target());
  return std::move(output).finish();
}

}  // namespace

GaussianPairResult gaussian_pair(const Array& u1, const Array& u2, double rho,
                                 const GaussianPairOptions& options) {
  const Law law = checked_law(Family::gaussian, {&rho, 1}, 0);
  const PairCall call("gaussian_pair", u1, u2, {options.clip_eps, options.dtype, options.device});
  std::array<std::optional<Array>, 3> outs;
  if (options.out) {
    const auto& [log_pdf, first, second] = *options.out;
    outs = {log_pdf, first, second};
  }
  std::array outputs = {call.output(outs[0]), call.output(outs[1]), call.output(outs[2])};
  for (size_t k = 0; k < outs.size(); ++k) {
    const std::optional<Array>& own = outs[k];
    const std::optional<Array>& next = outs[(k + 1) % outs.size()];
    if (own && next && share_elements(*own, *next))
      throw InvalidArgument("gaussian_pair: two of the outputs overlap; give each memory of its own");
  }
  call.run_gaussian(law, {outputs[0].target(), outputs[1].target(), outputs[2].target()});
  return {std::move(outputs[0]).finish(), std::move(outputs[1]).finish(), std::move(outputs[2]).finish()};
}

Pair::Pair(Family family, std::vector<double> parameters, int rotation)
    : family_(family),
      parameters_(std::move(parameters)),
      rotation_(rotation),
      law_(std::make_shared<Law>(checked_law(family, parameters_, rotation))) {}

Pair Pair::from_tau(Family family, double tau, int rotation, std::optional<double> nu) {
  const std::string_view name = family_name(family);
  expect_valid_rotation(family, rotation);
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
  if (!parameters_.empty()) with_standard_floats([&] { tau = tau_of(family_, parameters_[0]); });
  return negates_tau(rotation_) ? -tau : tau;
}

Pair Pair::swapped() const {
  if (!negates_tau(rotation_)) return *this;
  return PairAccess::with_summary(Pair(family_, parameters_, 360 - rotation_), fitted_);
}

Array Pair::log_pdf(const Array& u1, const Array& u2, const PairOptions& options) const {
  return evaluated("log_pdf", *law_, GIVE_LOG_PDF, u1, u2, options);
}

Array Pair::hfunc1(const Array& u1, const Array& u2, const PairOptions& options) const {
  return evaluated("hfunc1", *law_, GIVE_HFUNC1, u1, u2, options);
}

Array Pair::hfunc2(const Array& u1, const Array& u2, const PairOptions& options) const {
  return evaluated("hfunc2", *law_, GIVE_HFUNC2, u1, u2, options);
}

Array Pair::hinv1(const Array& u1, const Array& p, const PairOptions& options) const {
  return evaluated("hinv1", *law_, GIVE_HFUNC1 | INVERTED, u1, p, options);
}

Array Pair::hinv2(const Array& p, const Array& u2, const PairOptions& options) const {
  return evaluated("hinv2", *law_, GIVE_HFUNC2 | INVERTED, p, u2, options);
}

}  // namespace isokern::copula
