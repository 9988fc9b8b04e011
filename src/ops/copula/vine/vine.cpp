#include "isokern/copula/vine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/copula/fit/fit.hpp"
#include "ops/copula/margins/model.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/vine/model.hpp"
#include "ops/copula/work.hpp"

namespace isokern::copula {
namespace {

using namespace detail;

VineModel described(VineModel model, std::vector<std::string> names, std::vector<VarType> var_types) {
  expect_valid_names(names, model.variables());
  model.names = std::move(names);
  model.var_types = checked_var_types(std::move(var_types), model.variables());
  return model;
}

/// That of the structure, as far as its edges tell, with the given variables last.
std::vector<int> preferred_order(int variables, const VineFitOptions& options) {
  std::vector<int> order;
  const auto add = [&](int variable) {
    if (std::ranges::count(order, variable) == 0) order.push_back(variable);
  };
  for (const Edge& edge : options.structure) {
    if (edge.given.empty()) add(edge.first);
  }
  for (int variable = 0; variable < variables; ++variable) add(variable);
  return moved_to_end(std::move(order), options.given);
}

/// The structure's edges with their given variables in order, once it and the options' `given` are checked.
std::vector<Edge> checked_structure(int variables, int trees, const VineFitOptions& options) {
  for (const int variable : options.given) {
    checked_range("fit", "a given variable", variable, 0, variables - 1);
    if (std::ranges::count(options.given, variable) > 1)
      throw InvalidArgument(fmt::format("fit: {} is given twice", variable_label(options.names, variable)));
  }
  std::vector<Edge> edges = options.structure;
  if (edges.empty()) return edges;
  model_of(variables, edges);
  std::erase_if(edges, [&](const Edge& edge) { return std::ssize(edge.given) >= trees; });
  for (Edge& edge : edges) std::ranges::sort(edge.given);
  if (!model_of(variables, edges, preferred_order(variables, options)).ends_with(options.given)) {
    throw InvalidArgument(
        fmt::format("fit: the structure has no exact distribution given {}; leave out one of the two",
                    variable_labels(options.names, options.given)));
  }
  return edges;
}

}  // namespace

Vine::Vine(VineModel model) : model_(std::make_shared<const VineModel>(std::move(model))) {}

Vine::Vine(int variables, const std::vector<Edge>& edges, std::vector<std::string> names,
           std::vector<VarType> var_types)
    : Vine(described(model_of(variables, edges), std::move(names), std::move(var_types))) {}

Vine Vine::fit(const Array& u, const VineFitOptions& options) {
  if (u.rank() != 2) {
    throw InvalidArgument(
        fmt::format("fit: needs a table of rows and columns, not the shape {}", format_shape(u.shape())));
  }
  const int64_t count = options.var_types.empty() ? u.shape()[1] : std::ssize(options.var_types);
  expect_variable_count(count);
  const auto variables = static_cast<int>(count);
  const std::vector<uint32_t> left_columns =
      checked_left_columns("fit", variables, options.var_types, spec_of(u));
  expect_valid_names(options.names, variables);
  const int truncation =
      checked_range("fit", "truncation", options.truncation.value_or(variables), 0, INT32_MAX);
  checked_width("fit", spec_of(u));
  const int trees = std::min(truncation, variables - 1);
  const std::vector<Edge> structure = checked_structure(variables, trees, options);
  const FitControls controls{
      options.families,
      {},
      options.criterion,
      clip_of("fit", options.clip_eps),
      wide_device(options.device, u.device(), fit_work(u.shape()[0], variables, trees, options.families))};
  const auto label = [&](int64_t column) {
    return options.names.empty() ? fmt::format("column {}", column)
                                 : "column " + detail::quoted(options.names[column]);
  };
  const auto progress = [&](double share) {
    if (options.on_progress) options.on_progress(share);
  };
  const FitReports reports{label, options.on_warning, progress};
  const FitData data(columns_of(u), left_columns, options.weights, reports);
  const std::vector<Edge> edges = fit_edges(controls, {trees, structure, options.given}, data, reports);
  VineModel model = described(model_of(variables, edges, preferred_order(variables, options)), options.names,
                              options.var_types);
  double total = 0;
  if (data.rows() == u.shape()[0] && data.weights.empty() && !data.has_nan) {
    total = Vine(model)
                .log_likelihood(u, {.clip_eps = options.clip_eps, .device = controls.device})
                .item<double>();
  } else {
    with_standard_floats([&] {
      for (const Edge& edge : edges) total += edge.pair.fitted().value_or(FitSummary()).log_likelihood;
    });
  }
  model.fitted = {data.rows(), model.parameter_count(), total};
  return Vine(std::move(model));
}

Vine Vine::from_json(std::string_view text) { return Vine(parse_model(text)); }
std::string Vine::to_json() const { return format_model(*model_); }

int Vine::variables() const { return model_->variables(); }
int Vine::trees() const { return static_cast<int>(model_->trees.size()); }
const std::vector<std::string>& Vine::names() const { return model_->names; }
const std::vector<int>& Vine::order() const { return model_->order; }
const std::optional<FitSummary>& Vine::fitted() const { return model_->fitted; }

std::vector<VarType> Vine::var_types() const {
  return model_->var_types.empty() ? std::vector(variables(), VarType::continuous) : model_->var_types;
}

std::vector<Edge> Vine::edges() const {
  std::vector<Edge> edges;
  for (int tree = 0; tree < trees(); ++tree) {
    for (int column = 0; column < variables() - 1 - tree; ++column)
      edges.push_back(model_->edge(tree, column));
  }
  return edges;
}

Vine Vine::truncated(int trees) const {
  if (checked_range("truncated", "the number of trees", trees, 0, INT32_MAX) >= this->trees()) return *this;
  VineModel model = *model_;
  model.trees.resize(trees);
  model.fitted.reset();
  return Vine(std::move(model));
}

const std::optional<Margins>& Vine::margins() const { return model_->margins; }

Vine Vine::with_margins(std::optional<Margins> margins) const {
  if (margins && margins->variables() != variables()) {
    throw InvalidArgument(
        fmt::format("vine: {} variables cannot have {} margins", variables(), margins->variables()));
  }
  VineModel model = *model_;
  if (margins) margins = with_var_types(*margins, model.var_types);
  model.margins = std::move(margins);
  return Vine(std::move(model));
}

}  // namespace isokern::copula
