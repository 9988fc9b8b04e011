#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/json_depth.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/copula/families/constants.hpp"
#include "ops/copula/families/families.hpp"
#include "ops/copula/margins/model.hpp"
#include "ops/copula/vine/cbor.hpp"
#include "ops/copula/vine/model.hpp"

namespace isokern {
namespace detail {
namespace {

using copula::Family;
using copula::FitSummary;
using copula::Pair;
using nlohmann::json;

/// A value in the model, and the way to it for messages.
class JsonNode {
 public:
  JsonNode(const json& value, std::string path) : value_(&value), path_(std::move(path)) {}

  [[noreturn]] void refuse(std::string_view problem) const {
    throw FormatError(fmt::format("{}: {}", path_.empty() ? "the model" : path_, problem));
  }

  /// None for null too.
  std::optional<JsonNode> find(const std::string& key) const {
    if (!value_->is_object()) refuse("must be an object");
    const auto found = value_->find(key);
    if (found == value_->end() || found->is_null()) return {};
    return JsonNode(*found, path_.empty() ? key : path_ + ", " + key);
  }

  JsonNode operator[](const std::string& key) const {
    std::optional<JsonNode> found = find(key);
    if (!found) refuse(fmt::format("\"{}\" is missing", key));
    return *std::move(found);
  }

  int64_t size() const { return std::ssize(*value_); }

  std::vector<JsonNode> items(int64_t count) const {
    if (!value_->is_array()) refuse("must be a list");
    if (size() != count) refuse(fmt::format("must have {} entries, not {}", count, size()));
    std::vector<JsonNode> items;
    for (const json& item : *value_) items.emplace_back(item, fmt::format("{}[{}]", path_, items.size()));
    return items;
  }

  std::vector<double> numbers(int64_t count) const {
    if (value_->is_array() && size() == count && std::ranges::all_of(*value_, &json::is_number))
      return value_->get<std::vector<double>>();
    // This way names the fault.
    std::vector<double> numbers;
    for (const JsonNode& item : items(count)) numbers.push_back(item.number());
    return numbers;
  }

  bool is_text() const { return value_->is_string(); }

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

std::vector<copula::VarType> var_types_at(const std::optional<JsonNode>& node, int64_t count) {
  std::vector<copula::VarType> types;
  for (const JsonNode& type : node ? node->items(count) : std::vector<JsonNode>()) {
    if (type.text() != "c" && type.text() != "d") type.refuse(R"(must be "c" or "d")");
    types.push_back(copula::parse_var_type(type.text()));
  }
  return checked_var_types(std::move(types), count);
}

std::optional<FitSummary> summary_of(const std::optional<JsonNode>& log_likelihood,
                                     const std::optional<JsonNode>& observations, double parameters) {
  const int64_t rows = observations ? observations->integer(0, int64_t{1} << 53) : 0;
  return log_likelihood && rows > 0 ? std::optional(FitSummary{rows, parameters, log_likelihood->number()})
                                    : std::nullopt;
}

Family family_at(const JsonNode& node) {
  try {
    return copula::parse_family(node.text());
  } catch (const InvalidArgument& error) {
    node.refuse(error.what());
  }
}

/// A grid is stored column by column.
std::vector<double> parameters_at(const JsonNode& node, Family family) {
  if (family == Family::indep) return {};
  const JsonNode matrix = node["par"];
  if (family != Family::tll) return matrix["data"].numbers(parameter_count(family));
  const std::vector<JsonNode> shape = matrix["shape"].items(2);
  const int64_t size = shape[0].integer(3, kMostGridSize);
  return transposed_grid(matrix["data"].numbers(size * shape[1].integer(size, size)));
}

Pair pair_at(const JsonNode& node) {
  const Family family = family_at(node["fam"]);
  const std::optional<JsonNode> count = family == Family::tll ? node.find("npars") : std::nullopt;
  if (count && count->number() < 0) count->refuse("must not be negative");
  try {
    const Pair pair = PairAccess::made(family, parameters_at(node, family), node["rot"].integer(0, 270),
                                       count ? count->number() : 0);
    return PairAccess::with_summary(pair,
                                    summary_of(node.find("ll"), node.find("nobs"), pair.parameter_count()));
  } catch (const InvalidArgument& error) {
    node.refuse(error.what());
  }
}

void read_structure(const JsonNode& structure, VineModel& model) {
  const JsonNode array = structure["array"];
  const int64_t variables = array["d"].integer(1, copula::Vine::kMaxVariables);
  for (const JsonNode& item : structure["order"].items(variables)) {
    const int variable = item.integer(1, variables) - 1;
    if (std::ranges::count(model.order, variable) > 0) item.refuse(fmt::format("repeats {}", variable + 1));
    model.order.push_back(variable);
  }
  const int64_t trees = array["t"].integer(0, variables - 1);
  if (trees == 0) return;
  const Pair independence;
  for (const JsonNode& row : array["data"].items(trees)) {
    const int64_t edges = variables - 1 - std::ssize(model.trees);
    auto& tree = model.trees.emplace_back();
    for (const JsonNode& item : row.items(edges))
      tree.push_back({static_cast<int>(item.integer(std::ssize(tree) + 2, variables) - 1), independence});
  }
}

/// vinecopulib leaves out the pair copulas of later trees, or of all, if they are independent.
void read_pairs(const std::optional<JsonNode>& pairs, VineModel& model) {
  if (!pairs) return;
  if (pairs->size() > std::ssize(model.trees))
    pairs->refuse(fmt::format("has {} trees, but the structure has {}", pairs->size(), model.trees.size()));
  for (int64_t tree = 0; tree < pairs->size(); ++tree) {
    const JsonNode node = (*pairs)[fmt::format("tree{}", tree)];
    auto& cells = model.trees[tree];
    if (node.size() > std::ssize(cells))
      node.refuse(fmt::format("must have {} edges, not {}", cells.size(), node.size()));
    for (size_t column = 0; column < cells.size(); ++column)
      cells[column].pair = pair_at(node[fmt::format("pc{}", column)]);
  }
}

json parse_text(std::string_view text) {
  if (is_cbor_map(text)) return parse_cbor(text);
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

/// pyvinecopulib's Vinedist holds its copula as a text, beside margins of its own kinds.
json copula_document(std::string_view text) {
  json document = parse_text(text);
  const std::optional<JsonNode> inner = JsonNode(document, "").find("copula");
  return inner && inner->is_text() ? parse_text(inner->text()) : std::move(document);
}

json pair_json(const Pair& pair, bool is_first_discrete, bool is_second_discrete) {
  const bool is_grid = pair.family() == Family::tll;
  const std::vector<double> parameters = is_grid ? transposed_grid(pair.parameters()) : pair.parameters();
  const size_t rows = is_grid ? grid_size_of(parameters) : parameters.size();
  const auto& fitted = pair.fitted();
  return {{"fam", family_title(pair.family())},
          {"rot", pair.rotation()},
          {"par",
           {{"data", parameters.empty() ? json() : json(parameters)},
            {"shape", {rows, parameters.empty() ? 0 : parameters.size() / rows}}}},
          {"npars", pair.parameter_count()},
          {"nobs", fitted ? fitted->observations : 0},
          {"ll", fitted ? json(fitted->log_likelihood) : json()},
          {"vt", json::array({is_first_discrete ? "d" : "c", is_second_discrete ? "d" : "c"})}};
}

VineModel model_of_pair(const JsonNode& root) {
  const copula::Edge edge{0, 1, {}, pair_at(root)};
  VineModel model = model_of(2, {&edge, 1});
  model.var_types = var_types_at(root.find("vt"), 2);
  model.fitted = edge.pair.fitted();
  return model;
}

}  // namespace

VineModel parse_model(std::string_view text) {
  const json document = copula_document(text);
  const JsonNode root(document, "");
  if (root.find("fam")) return model_of_pair(root);
  VineModel model;
  read_structure(root["structure"], model);
  model.var_types = var_types_at(root.find("var_types"), model.variables());
  read_pairs(root.find("pair copulas"), model);
  model.fitted = summary_of(root.find("loglik"), root.find("nobs_"), model.parameter_count());
  if (const auto margins = margins_in(document, model.variables()))
    model.margins = with_var_types(*margins, model.var_types);
  if (const auto names = root.find("var_names")) {
    for (const JsonNode& name : names->items(model.variables())) model.names.push_back(name.text());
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
  json types;
  for (const int variable : model.order) order.push_back(variable + 1);
  for (int variable = 0; variable < model.variables(); ++variable)
    types.push_back(model.is_discrete(variable) ? "d" : "c");
  for (size_t tree = 0; tree < model.trees.size(); ++tree) {
    json& edges = pairs[fmt::format("tree{}", tree)];
    for (const VineModel::Cell& cell : model.trees[tree]) {
      partners[tree].push_back(cell.partner + 1);
      const size_t column = edges.size();
      edges.emplace(fmt::format("pc{}", column), pair_json(cell.pair, model.is_discrete(model.order[column]),
                                                           model.is_discrete(model.order[cell.partner])));
    }
  }
  json document = {{"structure",
                    {{"order", order},
                     {"array", {{"d", model.variables()}, {"t", model.trees.size()}, {"data", partners}}}}},
                   {"pair copulas", pairs},
                   {"var_types", types},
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

}  // namespace detail

copula::Pair copula::Pair::from_json(std::string_view text) {
  const nlohmann::json document = detail::parse_text(text);
  const detail::JsonNode root(document, "");
  if (!detail::var_types_at(root.find("vt"), 2).empty())
    root["vt"].refuse("a Pair is continuous; load a copula of discrete variables as a Vine");
  return detail::pair_at(root);
}

std::string copula::Pair::to_json() const { return detail::pair_json(*this, false, false).dump(); }

}  // namespace isokern
