// Margins as JSON, alone and within a vine's.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/json_depth.hpp"
#include "isokern/copula/vine.hpp"
#include "isokern/error.hpp"
#include "ops/copula/margins/model.hpp"

namespace isokern {
namespace detail {
namespace {

using nlohmann::json;

void expect_of_margins(bool holds, std::string_view place, std::string_view rule) {
  if (!holds) throw FormatError(fmt::format("var_margins{}: {}", place, rule));
}

/// Null for a key that is absent, and for anything but an object.
const json& member_or_null(const json& object, const std::string& key) {
  static const json null;
  return object.contains(key) ? object[key] : null;
}

std::string tail_key(size_t end) { return fmt::format("{}_tail", kEndNames.at(end)); }

Margin stored_margin(const json& stored, bool ratios, const std::string& place) {
  const json& values = member_or_null(stored, "values");
  expect_of_margins(values.is_array() && !values.empty() &&
                        std::all_of(values.begin(), values.end(), std::mem_fn(&json::is_number)),
                    place, "\"values\" must be a list of numbers");
  Margin margin{values.get<std::vector<double>>()};
  expect_of_margins(std::ranges::is_sorted(margin.values), place, "\"values\" must ascend");
  expect_of_margins(!ratios || margin.values[0] >= 0, place, "ratios must not be negative");
  const json& discrete = member_or_null(stored, "discrete");
  expect_of_margins(discrete.is_null() || discrete.is_boolean(), place, "\"discrete\" must be true or false");
  margin.is_discrete = discrete.is_boolean() && discrete.get<bool>();
  for (size_t end = 0; end < margin.tails.size(); ++end) {
    const json& tail = member_or_null(stored, tail_key(end));
    if (tail.is_null()) continue;
    const std::string within = fmt::format("{}, {}", place, tail_key(end));
    const json& count = member_or_null(tail, "exceedances");
    const json& scale = member_or_null(tail, "scale");
    const json& shape = member_or_null(tail, "shape");
    expect_of_margins(count.is_number_unsigned() && count.get<uint64_t>() <= (values.size() - 1) / 2, within,
                      "\"exceedances\" must be a whole number below half the number of values");
    expect_of_margins(scale.is_number() && scale.get<double>() > 0, within, "\"scale\" must be above 0");
    expect_of_margins(shape.is_number(), within, "\"shape\" must be a number");
    margin.tails.at(end) = {margin.threshold(end, count.get<int64_t>()), scale.get<double>(),
                            shape.get<double>(), count.get<int64_t>()};
  }
  return margin;
}

copula::Margins stored_margins(const json& stored) {
  const json& ratios = member_or_null(stored, "ratios");
  const json& columns = member_or_null(stored, "columns");
  expect_of_margins(ratios.is_boolean(), "", "\"ratios\" must be true or false");
  expect_of_margins(
      columns.is_array() && !columns.empty() && std::ssize(columns) <= copula::Vine::kMaxVariables, "",
      "\"columns\" must be a list with an entry for each variable");
  MarginsModel model{{}, ratios.get<bool>()};
  if (const json& share = member_or_null(stored, "tail_share"); !share.is_null()) {
    expect_of_margins(share.is_number() && share.get<double>() > 0 && share.get<double>() < 0.5, "",
                      "\"tail_share\" must lie between 0 and 0.5");
    model.tail_share = share.get<double>();
  }
  for (const json& column : columns)
    model.columns.push_back(
        stored_margin(column, model.ratios, fmt::format(", columns[{}]", model.columns.size())));
  return MarginsAccess::made(std::move(model));
}

}  // namespace

json margins_json(const copula::Margins& margins) {
  json columns = json::array();
  for (const Margin& margin : MarginsAccess::model(margins).columns) {
    json& column = columns.emplace_back(json::object());
    column["values"] = margin.values;
    if (margin.is_discrete) column["discrete"] = true;
    for (size_t end = 0; end < margin.tails.size(); ++end) {
      if (const auto& tail = margin.tails.at(end))
        column[tail_key(end)] = {
            {"exceedances", tail->exceedances}, {"scale", tail->scale}, {"shape", tail->shape}};
    }
  }
  return {
      {"ratios", margins.ratios()}, {"tail_share", margins.tail_share()}, {"columns", std::move(columns)}};
}

std::optional<copula::Margins> margins_in(const json& vine, int variables) {
  const json& stored = member_or_null(vine, "var_margins");
  if (stored.is_null()) return {};
  copula::Margins margins = stored_margins(stored);
  expect_of_margins(margins.variables() == variables, "",
                    fmt::format("must have {} columns, not {}", variables, margins.variables()));
  return margins;
}

}  // namespace detail

namespace copula {

Margins Margins::from_json(std::string_view text) {
  if (detail::nests_too_deep(text) || !nlohmann::json::accept(text))
    throw FormatError("the margins are not JSON");
  return detail::stored_margins(nlohmann::json::parse(text));
}

std::string Margins::to_json() const { return detail::margins_json(*this).dump(); }

}  // namespace copula
}  // namespace isokern
