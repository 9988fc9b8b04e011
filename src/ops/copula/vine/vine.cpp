#include "isokern/copula/vine.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/copula/fit/fit.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/vine/model.hpp"
#include "ops/copula/work.hpp"

namespace isokern::copula {
namespace {

using namespace detail;

VineModel named(VineModel model, std::vector<std::string> names) {
  expect_valid_names(names, model.variables());
  model.names = std::move(names);
  return model;
}

}  // namespace

Vine::Vine(VineModel model) : model_(std::make_shared<const VineModel>(std::move(model))) {}

Vine::Vine(int variables, const std::vector<Edge>& edges, std::vector<std::string> names)
    : Vine(named(model_of(variables, edges), std::move(names))) {}

Vine Vine::fit(const Array& u, const VineFitOptions& options) {
  if (u.rank() != 2) {
    throw InvalidArgument(
        fmt::format("fit: needs a table of rows and columns, not the shape {}", format_shape(u.shape())));
  }
  expect_variable_count(u.shape()[1]);
  const auto variables = static_cast<int>(u.shape()[1]);
  expect_valid_names(options.names, variables);
  const int truncation =
      checked_range("fit", "truncation", options.truncation.value_or(variables), 0, INT32_MAX);
  checked_width("fit", spec_of(u));
  const int trees = std::min(truncation, variables - 1);
  const Selection selection{
      options.families,
      {},
      options.criterion,
      clip_of("fit", options.clip_eps),
      wide_device(options.device, u.device(), fit_work(u.shape()[0], variables, trees))};
  const auto label = [&](int64_t column) {
    return options.names.empty() ? fmt::format("column {}", column)
                                 : "column " + detail::quoted(options.names[column]);
  };
  const auto progress = [&](double share) {
    if (options.on_progress) options.on_progress(share);
  };
  const std::vector<Edge> edges =
      fit_edges(selection, columns_of(u), trees, {label, options.on_warning, progress});
  VineModel model = named(model_of(variables, edges), options.names);
  const Array total =
      Vine(model).log_likelihood(u, {.clip_eps = options.clip_eps, .device = selection.device});
  model.fitted = {u.shape()[0], model.parameter_count(), total.item<double>()};
  return Vine(std::move(model));
}

Vine Vine::from_json(std::string_view text) { return Vine(parse_model(text)); }
std::string Vine::to_json() const { return format_model(*model_); }

int Vine::variables() const { return model_->variables(); }
int Vine::trees() const { return static_cast<int>(model_->trees.size()); }
const std::vector<std::string>& Vine::names() const { return model_->names; }
const std::vector<int>& Vine::order() const { return model_->order; }
const std::optional<FitSummary>& Vine::fitted() const { return model_->fitted; }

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
  model.margins = std::move(margins);
  return Vine(std::move(model));
}

}  // namespace isokern::copula
