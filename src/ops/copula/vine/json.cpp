#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/json_depth.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/copula/families/families.hpp"
#include "ops/copula/families/law.hpp"
#include "ops/copula/margins/model.hpp"
#include "ops/copula/vine/model.hpp"

namespace isokern::detail {
namespace {

using copula::Family;
using copula::FitSummary;
using copula::Pair;
using nlohmann::json;

/// A value in the model, and the way to it for messages.
class Place {
 public:
  Place(const json& value, std::string path) : value_(&value), path_(std::move(path)) {}

  [[noreturn]] void refuse(std::string_view problem) const {
    throw FormatError(fmt::format("{}: {}", path_.empty() ? "the model" : path_, problem));
  }

  /// None for null too.
  std::optional<Place> find(const std::string& key) const {
    if (!value_->is_object()) refuse("must be an object");
    const auto found = value_->find(key);
    if (found == value_->end() || found->is_null()) return {};
    return Place(*found, path_.empty() ? key : path_ + ", " + key);
  }

  Place operator[](const std::string& key) const {
    std::optional<Place> found = find(key);
    if (!found) refuse(fmt::format("\"{}\" is missing", key));
    return *std::move(found);
  }

  int64_t size() const { return std::ssize(*value_); }

  std::vector<Place> items(int64_t count) const {
    if (!value_->is_array()) refuse("must be a list");
    if (size() != count) refuse(fmt::format("must have {} entries, not {}", count, size()));
    std::vector<Place> items;
    for (const json& item : *value_) items.emplace_back(item, fmt::format("{}[{}]", path_, items.size()));
    return items;
  }

  double number() const {
    if (!value_->is_number()) refuse("must be a number");
    return value_->get<double>();
  }

  int64_t integer(int64_t least, int64_t most) const {
    const double value = number();
    if (value != std::floor(value) || value < static_cast<double>(least) || value > static_cast<double>(most))
      refuse(fmt::format("must be a whole number from {} to {}, not {}", least, most, value));
    return static_cast<int64_t>(value);
  }

  std::string text() const {
    if (!value_->is_string()) refuse("must be text");
    return value_->get<std::string>();
  }

 private:
  const json* value_;
  std::string path_;
};

void expect_continuous(const std::optional<Place>& types, int64_t count) {
  for (const Place& type : types ? types->items(count) : std::vector<Place>()) {
    if (type.text() != "c") type.refuse("isokern has continuous variables only, of the type \"c\"");
  }
}

std::optional<FitSummary> summary_of(const std::optional<Place>& log_likelihood,
                                     const std::optional<Place>& observations, int64_t parameters) {
  const int64_t rows = observations ? observations->integer(0, int64_t{1} << 53) : 0;
  return log_likelihood && rows > 0 ? std::optional(FitSummary{rows, parameters, log_likelihood->number()})
                                    : std::nullopt;
}

Family family_at(const Place& place) {
  try {
    return copula::parse_family(place.text());
  } catch (const InvalidArgument&) {
    place.refuse(
        fmt::format("isokern lacks the family {}; it has Independence, Gaussian, Student, Clayton, "
                    "Gumbel, Frank and Joe",
                    detail::quoted(place.text())));
  }
}

Pair pair_at(const Place& place) {
  const Family family = family_at(place["fam"]);
  expect_continuous(place.find("vt"), 2);
  std::vector<double> parameters;
  if (family != Family::indep) {
    for (const Place& item : place["par"]["data"].items(parameter_count(family)))
      parameters.push_back(item.number());
  }
  try {
    return PairAccess::with_summary(Pair(family, parameters, place["rot"].integer(0, 270)),
                                    summary_of(place.find("ll"), place.find("nobs"), std::ssize(parameters)));
  } catch (const InvalidArgument& error) {
    place.refuse(error.what());
  }
}

void read_structure(const Place& structure, VineModel& model) {
  const Place array = structure["array"];
  const int64_t variables = array["d"].integer(1, copula::Vine::kMaxVariables);
  for (const Place& item : structure["order"].items(variables)) {
    const int variable = item.integer(1, variables) - 1;
    if (std::ranges::count(model.order, variable) > 0) item.refuse(fmt::format("repeats {}", variable + 1));
    model.order.push_back(variable);
  }
  const int64_t trees = array["t"].integer(0, variables - 1);
  if (trees == 0) return;
  const Pair independence;
  for (const Place& row : array["data"].items(trees)) {
    const int64_t edges = variables - 1 - std::ssize(model.trees);
    auto& tree = model.trees.emplace_back();
    for (const Place& item : row.items(edges))
      tree.push_back({static_cast<int>(item.integer(std::ssize(tree) + 2, variables) - 1), independence});
  }
}

/// vinecopulib leaves out the pair copulas of a model that has a structure alone, which are then independent.
void read_pairs(const std::optional<Place>& pairs, VineModel& model) {
  if (!pairs) return;
  if (pairs->size() > std::ssize(model.trees))
    pairs->refuse(fmt::format("has {} trees, but the structure has {}", pairs->size(), model.trees.size()));
  for (size_t tree = 0; tree < model.trees.size(); ++tree) {
    const Place place = (*pairs)[fmt::format("tree{}", tree)];
    auto& cells = model.trees[tree];
    if (place.size() > std::ssize(cells))
      place.refuse(fmt::format("must have {} edges, not {}", cells.size(), place.size()));
    for (size_t column = 0; column < cells.size(); ++column)
      cells[column].pair = pair_at(place[fmt::format("pc{}", column)]);
  }
}

json parse_text(std::string_view text) {
  if (nests_too_deep(text))
    throw FormatError(fmt::format("the model nests past the limit of {} levels", kDeepestJson));
  try {
    return json::parse(text);
  } catch (const json::parse_error& error) {
    throw FormatError(
        fmt::format("the model is not JSON: it breaks off or goes wrong at byte {}", error.byte));
  } catch (const json::out_of_range&) {
    throw FormatError("the model has a number that is too large");
  }
}

json pair_json(const Pair& pair) {
  const auto& parameters = pair.parameters();
  const auto& fitted = pair.fitted();
  return {{"fam", family_title(pair.family())},
          {"rot", pair.rotation()},
          {"par",
           {{"data", parameters.empty() ? json() : json(parameters)},
            {"shape", {parameters.size(), parameters.empty() ? 0 : 1}}}},
          {"npars", static_cast<double>(parameters.size())},
          {"nobs", fitted ? fitted->observations : 0},
          {"ll", fitted ? json(fitted->log_likelihood) : json()},
          {"vt", json::array({"c", "c"})}};
}

}  // namespace

VineModel parse_model(std::string_view text) {
  const json document = parse_text(text);
  const Place root(document, "");
  VineModel model;
  read_structure(root["structure"], model);
  expect_continuous(root.find("var_types"), model.variables());
  read_pairs(root.find("pair copulas"), model);
  model.fitted = summary_of(root.find("loglik"), root.find("nobs_"), model.parameter_count());
  model.margins = margins_in(document, model.variables());
  if (const auto names = root.find("var_names")) {
    for (const Place& name : names->items(model.variables())) model.names.push_back(name.text());
  }
  try {
    expect_valid_names(model.names, model.variables());
    link_trees(model);
  } catch (const InvalidArgument& error) {
    throw FormatError(error.what());
  }
  return model;
}

std::string format_model(const VineModel& model) {
  json order;
  // Without trees vinecopulib writes null here, but reads only a list.
  json partners = json::array();
  json pairs;
  for (const int variable : model.order) order.push_back(variable + 1);
  for (size_t tree = 0; tree < model.trees.size(); ++tree) {
    json& edges = pairs[fmt::format("tree{}", tree)];
    for (const VineModel::Cell& cell : model.trees[tree]) {
      partners[tree].push_back(cell.partner + 1);
      edges.emplace(fmt::format("pc{}", edges.size()), pair_json(cell.pair));
    }
  }
  json document = {{"structure",
                    {{"order", order},
                     {"array", {{"d", model.variables()}, {"t", model.trees.size()}, {"data", partners}}}}},
                   {"pair copulas", pairs},
                   {"var_types", std::vector<std::string>(model.variables(), "c")},
                   {"loglik", model.fitted ? json(model.fitted->log_likelihood) : json()},
                   {"nobs_", model.fitted ? model.fitted->observations : 0},
                   {"threshold", 0.0}};
  if (!model.names.empty()) document["var_names"] = model.names;
  if (model.margins) document["var_margins"] = margins_json(*model.margins);
  try {
    return document.dump();
  } catch (const json::type_error&) {
    throw InvalidArgument("vine: a variable's name is not UTF-8 text");
  }
}

}  // namespace isokern::detail
