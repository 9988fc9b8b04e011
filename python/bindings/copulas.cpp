#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "ops/copula/families/constants.hpp"
#include "ops/copula/plans.hpp"

namespace isokern::python {
namespace {

using copula::FitSummary;
using copula::Pair;
using copula::Vine;
using detail::PairFunction;
using detail::VineFunction;
using Texts = std::vector<std::string>;
using EdgeFields = std::tuple<int, int, std::vector<int>, Pair>;
/// The observations and the log-likelihood.
using Goodness = std::optional<std::pair<int64_t, double>>;

std::vector<copula::Family> families_named(const Texts& names) {
  std::vector<copula::Family> families;
  for (const std::string& name : names) families.push_back(copula::parse_family(name));
  return families;
}

std::vector<copula::VarType> var_types_named(const Texts& names) {
  std::vector<copula::VarType> types;
  for (const std::string& name : names) types.push_back(copula::parse_var_type(name));
  return types;
}

std::vector<copula::Edge> edges_of(const std::vector<EdgeFields>& fields) {
  std::vector<copula::Edge> edges;
  edges.reserve(fields.size());
  for (const auto& [first, second, given, pair] : fields) edges.push_back({first, second, given, pair});
  return edges;
}

template <class Model>
auto summary_of(const Model& model) {
  const std::optional<FitSummary>& fit = model.fitted();
  return fit ? std::optional(std::tuple(fit->observations, fit->parameter_count, fit->log_likelihood,
                                        fit->aic(), fit->bic()))
             : std::nullopt;
}

/// The fitted model and the warnings.
template <class Options, class Fit>
auto fitted_with(Call& call, Options options, const Fit& fit) {
  Texts warnings;
  options.on_warning = [&](const std::string& message) { warnings.push_back(message); };
  auto model = call.made([&] { return fit(options); });
  return std::pair(std::move(model), warnings);
}

nb::object run_gaussian_pair(Given u1, Given u2, Given rho, Given clip_eps, Given dtype, Given device,
                             const std::optional<std::array<Given, 3>>& out) {
  Call call;
  const Array first = call.read(u1);
  const Array second = call.read(u2);
  const double correlation = real(rho);
  copula::GaussianPairOptions options{real(clip_eps), dtype_named(dtype), device_named(device)};
  if (out) {
    const auto written = [&](size_t place) { return call.write(out->at(place)).value_or(Array()); };
    options.out = {written(0), written(1), written(2)};
    call.run([&] { copula::gaussian_pair(first, second, correlation, options); });
    return nb::none();
  }
  const detail::GaussianPairPlan plan(detail::spec_of(first), detail::spec_of(second), correlation, options);
  return call.fill_several(plan.results, [&](std::span<const Array> outputs) {
    plan.run(first, second, options, {outputs[0], outputs[1], outputs[2]});
  });
}

template <PairFunction kFunction, auto kMember>
nb::object evaluate_pair(const Pair& self, Given u1, Given u2, Given clip_eps, Given dtype, Given device,
                         Given out) {
  Call call;
  const Array first = call.read(u1);
  const Array second = call.read(u2);
  const copula::PairOptions options{real(clip_eps), dtype_named(dtype), device_named(device),
                                    call.write(out)};
  return call.perform(kMember,
                      detail::PairPlan(kFunction, detail::spec_of(first), detail::spec_of(second), options),
                      self, first, second, options);
}

auto fit_pair(Given u1, Given u2, const Texts& families, const std::vector<int>& rotations,
              std::string_view criterion, Given clip_eps, Given device, Given weights,
              const std::array<Given, 2>& left_limits) {
  Call call;
  const Array first = call.read(u1);
  const Array second = call.read(u2);
  return fitted_with(
      call,
      copula::PairFitOptions{families_named(families),
                             rotations,
                             copula::parse_criterion(criterion),
                             real(clip_eps),
                             device_named(device),
                             {},
                             call.read_optional(weights),
                             {call.read_optional(left_limits[0]), call.read_optional(left_limits[1])}},
      [&](const auto& options) { return Pair::fit(first, second, options); });
}

void bind_pairs(nb::module_& module) {
  module.def("gaussian_pair", run_gaussian_pair);
  nb::class_<Pair>(module, "Pair")
      .def("__init__",
           [](Pair* self, std::string_view family, const std::vector<double>& parameters, int rotation,
              Goodness fit, double degrees_of_freedom) {
             const Pair pair = detail::PairAccess::made(copula::parse_family(family), parameters, rotation,
                                                        degrees_of_freedom);
             const auto summary =
                 fit ? std::optional(FitSummary{fit->first, pair.parameter_count(), fit->second})
                     : std::nullopt;
             new (self) Pair(detail::PairAccess::with_summary(pair, summary));
           })
      .def_static("from_tau",
                  [](std::string_view family, double tau, int rotation, std::optional<double> nu) {
                    return Pair::from_tau(copula::parse_family(family), tau, rotation, nu);
                  })
      .def_static("fit", fit_pair)
      .def_static("from_json", &Pair::from_json)
      .def("to_json", &Pair::to_json)
      .def_prop_ro("parameter_count", &Pair::parameter_count)
      .def_prop_ro("family", [](const Pair& self) { return copula::family_name(self.family()); })
      .def_prop_ro("parameters", &Pair::parameters)
      .def_prop_ro("rotation", &Pair::rotation)
      .def_prop_ro("tau", &Pair::tau)
      .def_prop_ro("fitted", summary_of<Pair>)
      .def("swapped", &Pair::swapped)
      .def("log_pdf", evaluate_pair<PairFunction::log_pdf, &Pair::log_pdf>)
      .def("cdf", evaluate_pair<PairFunction::cdf, &Pair::cdf>)
      .def("hfunc1", evaluate_pair<PairFunction::hfunc1, &Pair::hfunc1>)
      .def("hfunc2", evaluate_pair<PairFunction::hfunc2, &Pair::hfunc2>)
      .def("hinv1", evaluate_pair<PairFunction::hinv1, &Pair::hinv1>)
      .def("hinv2", evaluate_pair<PairFunction::hinv2, &Pair::hinv2>);
}

void bind_ranks(nb::module_& module) {
  module.def(
      "pseudo_obs", [](Given table, std::string_view ties, const Texts& var_types, Given device, Given out) {
        Call call;
        const Array numbers = call.read(table);
        const copula::PseudoObsOptions options{copula::parse_ties(ties), device_named(device),
                                               call.write(out), var_types_named(var_types)};
        return call.perform(copula::pseudo_obs, detail::PseudoObsPlan(detail::spec_of(numbers), options),
                            numbers, options);
      });
  module.def("empirical_quantile", [](Given table, Given u, Given device, Given out) {
    Call call;
    const Array levels = call.read(u);
    const Array numbers = call.read(table);
    const copula::RankOptions options{device_named(device), call.write(out)};
    return call.perform(copula::empirical_quantile,
                        detail::EmpiricalQuantilePlan(detail::spec_of(numbers), detail::spec_of(levels)),
                        numbers, levels, options);
  });
  module.def("kendall_tau", [](Given x, Given y, Given device, Given out) {
    Call call;
    const Array first = call.read(x);
    const Array second = call.read(y);
    const copula::RankOptions options{device_named(device), call.write(out)};
    return call.perform(copula::kendall_tau,
                        detail::KendallTauPlan(detail::spec_of(first), detail::spec_of(second)), first,
                        second, options);
  });
  module.def("kendall_tau_matrix", [](Given table, Given device, Given out) {
    Call call;
    const Array numbers = call.read(table);
    const copula::RankOptions options{device_named(device), call.write(out)};
    return call.perform(copula::kendall_tau_matrix, detail::KendallTauMatrixPlan(detail::spec_of(numbers)),
                        numbers, options);
  });
}

template <VineFunction kFunction, auto kMember>
nb::object evaluate_vine_with(const Vine& self, bool randomize_discrete, uint64_t seed, Given u,
                              Given clip_eps, Given device, Given out) {
  Call call;
  const Array table = call.read(u);
  const copula::VineOptions options{real(clip_eps), device_named(device), call.write(out), randomize_discrete,
                                    seed};
  return call.perform(kMember, detail::VinePlan(self, kFunction, detail::spec_of(table), options), self,
                      table, options);
}

template <VineFunction kFunction, auto kMember>
nb::object evaluate_vine(const Vine& self, Given u, Given clip_eps, Given device, Given out) {
  return evaluate_vine_with<kFunction, kMember>(self, false, 0, u, clip_eps, device, out);
}

nb::object vine_rosenblatt(const Vine& self, Given randomize_discrete, Given seed, Given u, Given clip_eps,
                           Given device, Given out) {
  return evaluate_vine_with<VineFunction::rosenblatt, &Vine::rosenblatt>(
      self, flag(randomize_discrete), seed_of(seed), u, clip_eps, device, out);
}

nb::object vine_cdf(const Vine& self, Given samples, Given seed, Given u, Given clip_eps, Given device,
                    Given out) {
  Call call;
  const Array table = call.read(u);
  const copula::CdfOptions options{integer("N", samples), seed_of(seed), real(clip_eps), device_named(device),
                                   call.write(out)};
  return call.perform(&Vine::cdf, detail::CdfPlan(self, detail::spec_of(table), options), self, table,
                      options);
}

nb::object sample_vine(const Vine& self, Given n, Given seed, Given start, const std::map<int, double>& given,
                       Given qmc, Given clip_eps, Given device, Given out) {
  Call call;
  const int64_t count = integer("n", n);
  const copula::SampleOptions options{
      seed_of(seed), integer("start", start), real(clip_eps), device_named(device), call.write(out), given,
      flag(qmc)};
  return call.perform([&](const auto&...) { self.sample(count, options); },
                      detail::SamplePlan(self, count, options), self, options);
}

auto fit_vine(Given u, const Texts& families, std::string_view criterion, Given truncation,
              const Texts& names, Given clip_eps, Given device, const Texts& var_types, Given weights,
              const std::vector<EdgeFields>& structure, const std::vector<int>& given) {
  Call call;
  const Array table = call.read(u);
  return fitted_with(call,
                     copula::VineFitOptions{.families = families_named(families),
                                            .criterion = copula::parse_criterion(criterion),
                                            .truncation = optional_integer<int>("truncation", truncation),
                                            .names = names,
                                            .clip_eps = real(clip_eps),
                                            .device = device_named(device),
                                            .var_types = var_types_named(var_types),
                                            .weights = call.read_optional(weights),
                                            .structure = edges_of(structure),
                                            .given = given},
                     [&](const auto& options) { return Vine::fit(table, options); });
}

void bind_vines(nb::module_& module) {
  nb::class_<Vine>(module, "Vine")
      .def("__init__",
           [](Vine* self, int variables, const std::vector<EdgeFields>& edges, const Texts& names,
              const Texts& var_types) {
             new (self) Vine(variables, edges_of(edges), names, var_types_named(var_types));
           })
      .def_static("fit", fit_vine)
      .def_static("from_json", &Vine::from_json)
      .def_static("load", &Vine::load)
      .def("to_json", &Vine::to_json)
      .def("save", &Vine::save)
      .def_prop_ro("variables", &Vine::variables)
      .def_prop_ro("trees", &Vine::trees)
      .def_prop_ro("names", &Vine::names)
      .def_prop_ro("var_types",
                   [](const Vine& self) {
                     Texts names;
                     for (const copula::VarType type : self.var_types())
                       names.emplace_back(copula::var_type_name(type));
                     return names;
                   })
      .def_prop_ro("order", &Vine::order)
      .def_prop_ro("fitted", summary_of<Vine>)
      .def("edges",
           [](const Vine& self) {
             std::vector<EdgeFields> fields;
             for (const auto& [first, second, given, pair] : self.edges())
               fields.emplace_back(first, second, given, pair);
             return fields;
           })
      .def("truncated", &Vine::truncated)
      .def("sample", sample_vine)
      .def("log_pdf", evaluate_vine<VineFunction::log_pdf, &Vine::log_pdf>)
      .def("log_likelihood", evaluate_vine<VineFunction::log_likelihood, &Vine::log_likelihood>)
      .def("cdf", vine_cdf)
      .def("rosenblatt", vine_rosenblatt)
      .def("inverse_rosenblatt", evaluate_vine<VineFunction::inverse_rosenblatt, &Vine::inverse_rosenblatt>);
}

}  // namespace

void bind_copulas(nb::module_& module) {
  bind_pairs(module);
  bind_ranks(module);
  bind_vines(module);
}

}  // namespace isokern::python
