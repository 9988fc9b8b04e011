#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/checked_range.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "isokern/reduce.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/plans.hpp"
#include "ops/copula/vine/program.hpp"
#include "ops/copula/work.hpp"
#include "ops/fuse/inner.hpp"
#include "parallel/pipeline.hpp"

namespace isokern {
namespace detail {
namespace {

/// A program in a device's memory.
class Runner {
 public:
  Runner(const VineModel& model, VineTask task, const Clip& clip, const Device& device)
      : program_(compile(model, task)),
        device_(device),
        clip_(clip),
        variables_(model.variables()),
        constants_(uploaded<double>(device, program_.constants)),
        steps_(uploaded<VineStep>(device, program_.steps)),
        results_(uploaded<uint32_t>(device, program_.results)) {}

  /// Calls `work` for chunks of rows that are short enough to be interrupted.
  void for_each_chunk(int64_t rows, std::span<const Column> columns,
                      FunctionRef<void(const Chunk&)> work) const {
    const int64_t steps = std::max<int64_t>(std::ssize(program_.steps), variables_);
    const int64_t most = device_.is_gpu() ? std::min((int64_t{1} << 33) / steps, kMostJobNumbers / variables_)
                                          : std::max<int64_t>((1 << 24) / steps, 512);
    run_pipeline(device_, rows, columns, work, most);
  }

  void run(int64_t rows, void* source, void* destination) const {
    kernels_for<CopulaKernels>(device_).vine(device_,
                                             {.clip = clip_,
                                              .constants = constants_.get(),
                                              .steps = reinterpret_cast<dialect::Quad*>(steps_.get()),
                                              .results = program_.results.empty() ? nullptr : results_.get(),
                                              .step_count = std::ssize(program_.steps),
                                              .slots = program_.slots,
                                              .variables = variables_,
                                              .rows = rows,
                                              .source = static_cast<double*>(source),
                                              .destination = static_cast<double*>(destination)});
  }

 private:
  VineProgram program_;
  Device device_;
  Clip clip_;
  int64_t variables_;
  std::shared_ptr<double> constants_;
  std::shared_ptr<VineStep> steps_;
  std::shared_ptr<uint32_t> results_;
};

/// Of the seed, the first row, and the numbers of rows and columns.
TracedList uniforms_of_rows(std::span<const Traced> given) {
  const Traced rows = (given[1] + arange(given[2])).expand_dims(1);
  return {detail::apply("vine_uniform", {given[0], rows, arange(given[3])})};
}

std::string_view name_of(VineFunction function) {
  constexpr std::array<std::string_view, 4> kNames = {"log_pdf", "log_likelihood", "rosenblatt",
                                                      "inverse_rosenblatt"};
  return kNames.at(static_cast<size_t>(function));
}

VineTask task_of(VineFunction function) {
  if (function == VineFunction::rosenblatt) return VineTask::rosenblatt;
  return function == VineFunction::inverse_rosenblatt ? VineTask::inverse_rosenblatt : VineTask::log_pdf;
}

ArraySpec vine_result(VineFunction function, int variables, const ArraySpec& table) {
  if (table.rank() != 2 || table.shape[1] != variables) {
    throw InvalidArgument(fmt::format("{}: the vine needs a table of rows with {} columns, not the shape {}",
                                      name_of(function), variables, format_shape(table.shape)));
  }
  expect_real(name_of(function), table);
  if (function == VineFunction::log_likelihood) return {{}, DType::float64};
  return {function == VineFunction::log_pdf ? Shape{table.shape[0]} : table.shape, DType::float64};
}

Array applied(const copula::Vine& vine, VineFunction function, const Array& table,
              const copula::VineOptions& options) {
  const VinePlan plan(vine, function, spec_of(table), options);
  Output output(name_of(function), options.out, plan.result, table.device());
  // A sum is written when all rows have been read.
  if (function != VineFunction::log_likelihood) output.expect_in_place_or_apart(table);
  plan.run(vine, table, options, output.target());
  return std::move(output).finish();
}

}  // namespace

VinePlan::VinePlan(const copula::Vine& vine, VineFunction wanted, const ArraySpec& table,
                   const copula::VineOptions& options)
    : function(wanted),
      result(vine_result(function, vine.variables(), table)),
      clip(clip_of(name_of(function), options.clip_eps)) {}

void VinePlan::run(const copula::Vine& vine, const Array& table, const copula::VineOptions& options,
                   const Array& output) const {
  const VineModel& model = VineAccess::model(vine);
  const VineTask task = task_of(function);
  const int64_t rows = table.shape()[0];
  const int64_t written = task == VineTask::log_pdf ? 1 : model.variables();
  const Device device =
      wide_device(options.device, table.device(),
                  vine_work(model, task == VineTask::inverse_rosenblatt, rows, model.variables() + written));
  const bool sums = function == VineFunction::log_likelihood;
  const Array source = real_numbers(table);
  const Array destination = sums ? Array::empty({rows}, DType::float64, memory_of(device)) : output;
  const Column columns[] = {input_column(source, 0, model.variables()),
                            output_column(destination, 0, written)};
  const Runner runner(model, task, clip, device);
  runner.for_each_chunk(rows, columns, [&](const Chunk& chunk) {
    runner.run(chunk.count, chunk.columns[0], chunk.columns[1]);
  });
  if (sums) sum(destination, {.device = device, .out = output});
}

SamplePlan::SamplePlan(const copula::Vine& vine, int64_t count, const copula::SampleOptions& options)
    : result{{count, vine.variables()}, DType::float64} {
  checked_range<int64_t>("sample", "the number of samples", count, 0, INT64_MAX);
  checked_range<int64_t>("sample", "start", options.start, 0, INT64_MAX - count);
  clip = clip_of("sample", options.clip_eps);
}

void SamplePlan::run(const copula::Vine& vine, const copula::SampleOptions& options,
                     const Array& output) const {
  const VineModel& model = VineAccess::model(vine);
  const int64_t count = result.shape[0];
  const Device device = wide_device(options.device, output.device(),
                                    vine_work(model, /*inverts=*/true, count, model.variables()));
  const Column columns[] = {output_column(output, 0, model.variables())};
  const Runner runner(model, VineTask::inverse_rosenblatt, clip, device);
  runner.for_each_chunk(count, columns, [&](const Chunk& chunk) {
    const Shape shape{chunk.count, model.variables()};
    run_inner(uniforms_of_rows, {options.seed, options.start + chunk.first, shape[0], shape[1]},
              {Array::wrap(chunk.columns[0], shape, DType::float64, memory_of(device))});
    runner.run(chunk.count, chunk.columns[0], chunk.columns[0]);
  });
}

}  // namespace detail

namespace copula {

using namespace detail;

Array Vine::log_pdf(const Array& u, const VineOptions& options) const {
  return applied(*this, VineFunction::log_pdf, u, options);
}

Array Vine::log_likelihood(const Array& u, const VineOptions& options) const {
  return applied(*this, VineFunction::log_likelihood, u, options);
}

Array Vine::rosenblatt(const Array& u, const VineOptions& options) const {
  return applied(*this, VineFunction::rosenblatt, u, options);
}

Array Vine::inverse_rosenblatt(const Array& w, const VineOptions& options) const {
  return applied(*this, VineFunction::inverse_rosenblatt, w, options);
}

Array Vine::sample(int64_t count, const SampleOptions& options) const {
  const SamplePlan plan(*this, count, options);
  Output output("sample", options.out, plan.result, Device());
  plan.run(*this, options, output.target());
  return std::move(output).finish();
}

}  // namespace copula
}  // namespace isokern
