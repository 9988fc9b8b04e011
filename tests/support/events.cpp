#include "support/events.hpp"

#include <algorithm>

#include "support/files.hpp"

namespace isokern::testing {

using events::Events;
using nlohmann::json;

Events events_of(const Rows& rows, events::Sensor sensor) {
  const auto column = [&](size_t field) {
    std::vector<int64_t> values(rows.size());
    std::ranges::transform(rows, values.begin(), [&](const auto& row) { return row.at(field); });
    return Array::from(values);
  };
  return {column(0), column(1), column(2), column(3), sensor};
}

Rows rows_of(const Events& stream) {
  const auto t = stream.t().to_vector<int64_t>();
  const auto x = stream.x().to_vector<uint16_t>();
  const auto y = stream.y().to_vector<uint16_t>();
  const auto p = stream.p().to_vector<int8_t>();
  Rows rows(t.size());
  for (size_t i = 0; i < t.size(); ++i) rows[i] = {t[i], x[i], y[i], p[i]};
  return rows;
}

Array render(const events::Input& input, const json& record) {
  const auto op = record["op"].get<std::string>();
  const json& params = record["params"];
  const auto with = [&]<class Options>(Array (*function)(const events::Input&, const Options&),
                                       Options options) {
    options.out_of_range = events::parse_out_of_range(params.value("out_of_range", "error"));
    if (record.contains("device")) options.device = record["device"].get<std::string>();
    if (params.contains("t_start")) options.t_start = params["t_start"].get<int64_t>();
    if (params.contains("t_end")) options.t_end = params["t_end"].get<int64_t>();
    return function(input, options);
  };
  if (op == "count" || op == "polarity") {
    return with(op == "count" ? events::count : events::polarity,
                {params.value("normalize", false),
                 params.contains("dtype") ? std::optional(parse_dtype(params["dtype"].get<std::string>()))
                                          : std::nullopt});
  }
  if (op == "count_mask")
    return with(events::count_mask, {params.value("pct", 99.0), params.value("white", false)});
  if (op == "stacked_histogram")
    return with(events::stacked_histogram,
                {params.value("bins", 10), params.value("cutoff", 10), params.value("exact", false)});
  if (op.ends_with("surface"))
    return with(op == "time_surface" ? events::time_surface : events::averaged_time_surface,
                {params.value("tau", int64_t{30'000})});
  return with(events::voxel_grid, {params["bins"].get<int>(), params.value("window", int64_t{30'000}),
                                   events::parse_convention(op == "voxel" ? "eventcv" : op.substr(6))});
}

std::vector<json> every_representation() {
  return json::parse(R"([
    {"op": "count", "params": {"dtype": "float32"}},
    {"op": "polarity", "params": {}},
    {"op": "polarity", "params": {"normalize": true}},
    {"op": "count_mask", "params": {"pct": 70, "white": true}},
    {"op": "voxel", "params": {"bins": 3, "window": 7000}},
    {"op": "voxel_tonic", "params": {"bins": 2}},
    {"op": "stacked_histogram", "params": {"bins": 3, "cutoff": 200}},
    {"op": "time_surface", "params": {"tau": 90}},
    {"op": "averaged_time_surface", "params": {"tau": 5000}}])");
}

std::string sha256_of(const Array& array) {
  const Array host = array.to("cpu");
  return sha256({static_cast<const char*>(host.raw_data()), static_cast<size_t>(host.size_bytes())});
}

std::optional<Events> Halves::next() {
  if (taken_ == 2) return {};
  ++taken_;
  return events_.slice(events_.size() * (taken_ - 1) / 2, events_.size() * taken_ / 2);
}

}  // namespace isokern::testing
