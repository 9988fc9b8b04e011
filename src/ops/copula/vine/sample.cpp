#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>

#include "core/checked_range.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "isokern/random.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/plans.hpp"
#include "ops/copula/vine/loaded_program.hpp"
#include "ops/copula/work.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern {
namespace detail {
namespace {

/// Of the seed, the first point, and the numbers of points and dimensions.
TracedList sobol_rows(std::span<const Traced> given) {
  return {random::sobol({given[2], given[3]}, given[0], given[1])};
}

std::vector<int> checked_given(const VineModel& model, const std::map<int, double>& given, double clip_eps) {
  std::vector<int> variables;
  for (const auto& [variable, value] : given) {
    variables.push_back(checked_range("sample", "a given variable", variable, 0, model.variables() - 1));
    const std::string label = variable_label(model.names, variable);
    if (!(value > 0 && value < 1)) {
      throw InvalidArgument(fmt::format(
          "sample: {} must be given a probability between 0 and 1, such as 0.01 for its 1% quantile, not "
          "{}{}",
          label, value,
          value == 0 || value == 1 ? "; cdf gives that to a move past the data, which needs Pareto tails"
                                   : ""));
    }
    if (value < clip_eps || value > 1 - clip_eps) {
      throw InvalidArgument(
          fmt::format("sample: {} is given the probability {}, but samples stay {} away from 0 and 1; give a "
                      "milder stress, "
                      "or in Python or C++ a smaller clip_eps",
                      label, value, clip_eps));
    }
    if (model.is_discrete(variable)) {
      throw InvalidArgument(
          fmt::format("sample: {} is discrete, so a level stands for a whole interval of probabilities; only "
                      "continuous variables can be given",
                      label));
    }
  }
  return variables;
}

/// For a message: the sets that can be given since they are all the variables of an edge. The least one that
/// has all of `wanted` comes first, and then those that differ least from it.
std::string sets_to_give(const VineModel& model, std::span<const int> wanted) {
  constexpr size_t kMostShown = 8;
  std::vector<bool> is_wanted(model.variables());
  for (const int variable : wanted) is_wanted[variable] = true;
  // The number of variables that differ, the tree, and the column.
  using NearEdge = std::tuple<int64_t, int, int>;
  std::set<NearEdge> nearest;
  std::optional<NearEdge> covering;
  size_t count = 0;
  for (int column = 0; column < model.variables(); ++column) {
    if (model.is_discrete(model.order[column])) continue;
    int64_t shared = is_wanted[model.order[column]] ? 1 : 0;
    for (int tree = 0; tree < std::ssize(model.trees) && column < std::ssize(model.trees[tree]); ++tree) {
      const int partner = model.order[model.trees[tree][column].partner];
      if (model.is_discrete(partner)) break;
      shared += is_wanted[partner] ? 1 : 0;
      const NearEdge candidate{std::ssize(wanted) + tree + 2 - 2 * shared, tree, column};
      if (shared == std::ssize(wanted)) covering = std::min(covering.value_or(candidate), candidate);
      nearest.insert(candidate);
      if (nearest.size() > kMostShown) nearest.erase(std::prev(nearest.end()));
      ++count;
    }
  }
  if (covering) {
    nearest.erase(*covering);
    std::get<0>(*covering) = 0;
    nearest.insert(*covering);
  }
  std::string text = "any one variable";
  for (const auto& [difference, tree, column] : nearest) {
    copula::Edge edge = model.edge(tree, column);
    edge.given.insert(edge.given.end(), {edge.first, edge.second});
    std::ranges::sort(edge.given);
    std::vector<std::string> labels;
    labels.reserve(edge.given.size());
    for (const int variable : edge.given)
      labels.push_back(model.names.empty() ? std::to_string(variable)
                                           : variable_label(model.names, variable));
    text += fmt::format(", {{{}}}", fmt::join(labels, ", "));
  }
  return count > nearest.size() ? text + ", and all the variables of any other edge" : text;
}

}  // namespace

SamplePlan::SamplePlan(const copula::Vine& vine, int64_t count, const copula::SampleOptions& options)
    : result{{count, vine.variables()}, DType::float64} {
  checked_range<int64_t>("sample", "the number of samples", count, 0, INT64_MAX);
  checked_range<int64_t>("sample", "start", options.start, 0, INT64_MAX - count);
  if (options.qmc) {
    checked_range<int64_t>("sample", "the number of variables for Sobol points", vine.variables(), 1,
                           math::kSobolDimensions);
    checked_range<int64_t>("sample", "start plus the number of Sobol points", options.start + count, 0,
                           int64_t{1} << 32);
  }
  clip = clip_of("sample", options.clip_eps);
  const VineModel& model = VineAccess::model(vine);
  const std::vector<int> given = checked_given(model, options.given, options.clip_eps);
  if (model.ends_with(given)) return;
  std::optional<VineModel> turned = reordered_to_end_with(model, given);
  if (!turned) {
    throw InvalidArgument(fmt::format(
        "sample: this vine has no exact distribution given {}, since they are not a vine of "
        "their own within it; it can be given {}; or fit one with just these variables as `given`",
        variable_labels(model.names, given), sets_to_give(model, given)));
  }
  reordered = std::make_shared<const VineModel>(*std::move(turned));
}

void SamplePlan::run(const copula::Vine& vine, const copula::SampleOptions& options,
                     const Array& output) const {
  const VineModel& model = reordered ? *reordered : VineAccess::model(vine);
  const int64_t count = result.shape[0];
  const Device device = wide_device(options.device, output.device(),
                                    vine_work(model, /*inverts=*/true, count, model.variables()));
  const Column columns[] = {output_column(output, 0, model.variables())};
  const LoadedProgram program(
      compile(model, VineTask::inverse_rosenblatt, static_cast<int>(options.given.size())), model.variables(),
      clip, device);
  program.for_each_chunk(count, columns, [&](const Chunk& chunk) {
    const Array rows =
        Array::wrap(chunk.columns[0], {chunk.count, model.variables()}, DType::float64, memory_of(device));
    if (options.qmc) {
      run_inner(sobol_rows, {options.seed, options.start + chunk.first, chunk.count, rows.shape()[1]},
                {rows});
    } else {
      write_uniforms(options.seed, options.start + chunk.first, rows);
    }
    for (const auto& [variable, value] : options.given)
      fill_matrix(rows.slice(variable, variable + 1, 1), value);
    program.run(chunk.count, chunk.columns[0], chunk.columns[0]);
  });
}

}  // namespace detail

Array copula::Vine::sample(int64_t count, const SampleOptions& options) const {
  const detail::SamplePlan plan(*this, count, options);
  detail::Output output("sample", options.out, plan.result, Device());
  plan.run(*this, options, output.target());
  return std::move(output).finish();
}

}  // namespace isokern
