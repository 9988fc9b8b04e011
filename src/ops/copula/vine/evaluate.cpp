#include <array>
#include <utility>

#include "core/placement.hpp"
#include "isokern/reduce.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/plans.hpp"
#include "ops/copula/vine/loaded_program.hpp"
#include "ops/copula/work.hpp"

namespace isokern {
namespace detail {
namespace {

std::string_view name_of(VineFunction function) {
  constexpr std::array<std::string_view, 4> kNames = {"log_pdf", "log_likelihood", "rosenblatt",
                                                      "inverse_rosenblatt"};
  return kNames.at(static_cast<size_t>(function));
}

VineTask task_of(VineFunction function) {
  if (function == VineFunction::rosenblatt) return VineTask::rosenblatt;
  return function == VineFunction::inverse_rosenblatt ? VineTask::inverse_rosenblatt : VineTask::log_pdf;
}

std::vector<uint32_t> left_columns_for(VineFunction function, const VineModel& model,
                                       const ArraySpec& table) {
  const bool has_left_limits = !model.var_types.empty() && function != VineFunction::inverse_rosenblatt;
  if (has_left_limits) return checked_left_columns(name_of(function), model, table);
  checked_left_columns(name_of(function), model.variables(), {}, table);
  return {};
}

ArraySpec vine_result(VineFunction function, int variables, const ArraySpec& table) {
  expect_real(name_of(function), table);
  if (function == VineFunction::log_likelihood) return {{}, DType::float64};
  return {function == VineFunction::log_pdf ? Shape{table.shape[0]} : Shape{table.shape[0], variables},
          DType::float64};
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
      left_columns(left_columns_for(function, VineAccess::model(vine), table)),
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
  const int64_t width = table.shape()[1];
  const Column columns[] = {input_column(source, 0, width), output_column(destination, 0, written)};
  const LoadedProgram program(compile(model, task), model.variables(), clip, device, left_columns, width);
  program.for_each_chunk(rows, columns, [&](const Chunk& chunk) {
    if (!left_columns.empty() && task == VineTask::rosenblatt) {
      const Array shares =
          Array::wrap(chunk.columns[1], {chunk.count, written}, DType::float64, memory_of(device));
      // The table may be a sample of the same seed, whose uniforms must not come again.
      options.randomize_discrete ? write_uniforms(options.seed, INT64_MIN + chunk.first, shares)
                                 : fill_matrix(shares, 1);
    }
    program.run(chunk.count, chunk.columns[0], chunk.columns[1]);
  });
  if (sums) sum(destination, {.device = device, .out = output});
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

}  // namespace copula
}  // namespace isokern
