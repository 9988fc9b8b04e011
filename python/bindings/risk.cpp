#include "isokern/copula/risk.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "isokern/copula/tables.hpp"

namespace isokern::python {
namespace {

using copula::Margins;

auto fit_margins(Given table, std::string_view tails, Given tail_share, Given ratios,
                 const std::vector<std::string>& var_types, const std::vector<std::string>& names,
                 Given device) {
  Call call;
  const Array numbers = call.read(table);
  std::vector<std::string> warnings;
  std::vector<copula::VarType> types(var_types.size());
  std::ranges::transform(var_types, types.begin(), copula::parse_var_type);
  const copula::MarginsFitOptions options{
      .tails = copula::parse_tails(tails),
      .tail_share = real(tail_share),
      .ratios = flag(ratios),
      .var_types = types,
      .names = names,
      .device = device_named(device),
      .on_warning = [&](const std::string& message) { warnings.push_back(message); }};
  Margins margins = call.made([&] { return Margins::fit(numbers, options); });
  return std::pair(std::move(margins), warnings);
}

template <auto kMember>
nb::object look_up_margins(const Margins& self, Given given, Given device, Given out) {
  Call call;
  const Array input = call.read(given);
  const std::optional<Device> named = device_named(device);
  call.write(out);
  return call.fill({input.shape(), DType::float64},
                   [&](const Array& output) { (self.*kMember)(input, {named, output}); });
}

template <auto kMember>
auto tail_fields(const Margins& self, int variable) {
  const std::optional<copula::ParetoTail> tail = (self.*kMember)(variable);
  return tail ? std::optional(std::tuple(tail->threshold, tail->scale, tail->shape, tail->exceedances))
              : std::nullopt;
}

auto run_risk(const copula::Vine& vine, const std::vector<double>& weights, const std::vector<double>& levels,
              Given n, Given seed, Given start, const std::map<int, double>& given, Given qmc, Given clip_eps,
              Given chunk, Given device) {
  std::vector<std::string> warnings;
  const copula::RiskOptions options{
      .levels = levels,
      .scenarios = integer("n", n),
      .sampling = {.seed = seed_of(seed),
                   .start = integer("start", start),
                   .clip_eps = real(clip_eps),
                   .given = given,
                   .qmc = flag(qmc)},
      .chunk = optional_integer("chunk", chunk),
      .device = device_named(device),
      .on_warning = [&](const std::string& message) { warnings.push_back(message); }};
  std::vector<std::tuple<double, double, double, double, double>> fields;
  for (const copula::Risk& risk : Call().made([&] { return copula::risk(vine, weights, options); })) {
    fields.emplace_back(risk.level, risk.value_at_risk, risk.value_at_risk_error, risk.expected_shortfall,
                        risk.expected_shortfall_error);
  }
  return std::pair(fields, warnings);
}

auto read_observations(const std::filesystem::path& path, const std::vector<std::string>& columns,
                       Given returns, std::string_view missing, const std::optional<std::string>& decimal) {
  copula::TableOptions options{.columns = columns};
  if (decimal) options.decimal = copula::parse_decimal_mark(*decimal);
  const copula::ObservationOptions rules{flag(returns), copula::parse_missing(missing)};
  const auto [values, names, remarks] = Call().made([&] {
    copula::TableReader table(path, options);
    if (!columns.empty() && !table.has_wanted_names())
      table.refuse("has no column named \"" + columns[0] + '"');
    const Array cells = table.observations(rules).values;
    return std::tuple(cells, table.names(), table.remarks());
  });
  return std::tuple(numpy::share(values), names, remarks);
}

}  // namespace

void bind_risk(nb::module_& module) {
  nb::class_<Margins>(module, "Margins")
      .def_static("fit", fit_margins)
      .def_static("from_json", &Margins::from_json)
      .def_static("of_vine", [](const copula::Vine& vine) { return vine.margins(); })
      .def("to_json", &Margins::to_json)
      .def_prop_ro("variables", &Margins::variables)
      .def_prop_ro("ratios", &Margins::ratios)
      .def_prop_ro("tails", [](const Margins& self) { return copula::tails_name(self.tails()); })
      .def_prop_ro("tail_share", &Margins::tail_share)
      .def("observations", [](const Margins& self) { return numpy::share(self.observations()); })
      .def("lower_tail", tail_fields<&Margins::lower_tail>)
      .def("upper_tail", tail_fields<&Margins::upper_tail>)
      .def("select",
           [](const Margins& self, const std::vector<int>& variables) { return self.select(variables); })
      .def("quantile", look_up_margins<&Margins::quantile>)
      .def("cdf", look_up_margins<&Margins::cdf>);
  module.def("with_margins", [](const copula::Vine& vine, const std::optional<Margins>& margins) {
    return vine.with_margins(margins);
  });
  module.def("expect_reachable", &copula::expect_reachable);
  module.def("risk", run_risk);
  module.def("read_table", read_observations);
  module.def("save_pairs_plot", [](const std::filesystem::path& path, Given observed, Given simulated,
                                   const std::vector<std::string>& names) {
    Call call;
    const Array below = call.read(observed);
    const Array above = call.read(simulated);
    call.run([&] { copula::save_pairs_plot(path, below, above, names); });
  });
}

}  // namespace isokern::python
