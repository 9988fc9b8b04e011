#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "bindings.hpp"
#include "isokern/copula/ranks.hpp"
#include "isokern/copula/vine.hpp"
#include "ops/copula/families/law.hpp"

namespace isokern::python {
namespace {

using namespace nb::literals;
using copula::FitSummary;
using copula::Pair;
using copula::Vine;
using Texts = std::vector<std::string>;
using EdgeFields = std::tuple<int, int, std::vector<int>, Pair>;
/// The observations and the log-likelihood.
using Goodness = std::optional<std::pair<int64_t, double>>;

std::vector<copula::Family> families_named(const Texts& names) {
  std::vector<copula::Family> families;
  for (const std::string& name : names) families.push_back(copula::parse_family(name));
  return families;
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
auto fitted_with(const GpuContext* gpu, Options options, const Fit& fit) {
  Texts warnings;
  options.on_warning = [&](const std::string& message) { warnings.push_back(message); };
  auto model = made_released(gpu, [&] { return fit(options); });
  return std::pair(std::move(model), warnings);
}

void bind_pairs(nb::module_& module) {
  module.def(
      "gaussian_pair",
      [](const GpuContext* gpu, const Borrowed& u1, const Borrowed& u2, const Optional& log_pdf,
         const Optional& first, const Optional& second, double rho, double clip_eps, Name dtype,
         Name device) {
        return compute_several(gpu, log_pdf.has_value(), 3, [&](std::span<Array> results) {
          copula::GaussianPairOptions options{clip_eps, dtype_named(dtype), device_named(device)};
          if (log_pdf && first && second) options.out = {borrow(*log_pdf), borrow(*first), borrow(*second)};
          const auto [a, b, c] = copula::gaussian_pair(borrow(u1), borrow(u2), rho, options);
          std::ranges::copy(std::array{a, b, c}, results.begin());
        });
      },
      "gpu"_a.none(), "u1"_a.noconvert(), "u2"_a.noconvert(), "log_pdf"_a.noconvert().none(),
      "first"_a.noconvert().none(), "second"_a.noconvert().none(), "rho"_a, "clip_eps"_a, "dtype"_a.none(),
      "device"_a.none());

  nb::class_<Pair> pair(module, "Pair");
  pair.def(
          "__init__",
          [](Pair* self, std::string_view family, const std::vector<double>& parameters, int rotation,
             Goodness fit) {
            const auto summary =
                fit ? std::optional(FitSummary{fit->first, std::ssize(parameters), fit->second})
                    : std::nullopt;
            new (self) Pair(detail::PairAccess::with_summary(
                Pair(copula::parse_family(family), parameters, rotation), summary));
          },
          "family"_a, "parameters"_a, "rotation"_a, "fit"_a.none())
      .def_static(
          "from_tau",
          [](std::string_view family, double tau, int rotation, std::optional<double> nu) {
            return Pair::from_tau(copula::parse_family(family), tau, rotation, nu);
          },
          "family"_a, "tau"_a, "rotation"_a, "nu"_a.none())
      .def_static(
          "fit",
          [](const GpuContext* gpu, const Borrowed& u1, const Borrowed& u2, const Texts& families,
             const std::vector<int>& rotations, std::string_view criterion, double clip_eps, Name device) {
            return fitted_with(
                gpu,
                copula::PairFitOptions{families_named(families), rotations,
                                       copula::parse_criterion(criterion), clip_eps, device_named(device)},
                [&](const auto& options) { return Pair::fit(borrow(u1), borrow(u2), options); });
          },
          "gpu"_a.none(), "u1"_a.noconvert(), "u2"_a.noconvert(), "families"_a, "rotations"_a, "criterion"_a,
          "clip_eps"_a, "device"_a.none())
      .def_prop_ro("family", [](const Pair& self) { return copula::family_name(self.family()); })
      .def_prop_ro("parameters", &Pair::parameters)
      .def_prop_ro("rotation", &Pair::rotation)
      .def_prop_ro("tau", &Pair::tau)
      .def_prop_ro("fitted", summary_of<Pair>)
      .def("swapped", &Pair::swapped);
  for (const auto& [name, function] : {std::pair("log_pdf", &Pair::log_pdf),
                                       {"hfunc1", &Pair::hfunc1},
                                       {"hfunc2", &Pair::hfunc2},
                                       {"hinv1", &Pair::hinv1},
                                       {"hinv2", &Pair::hinv2}}) {
    pair.def(
        name,
        [member = function](const Pair& self, const GpuContext* gpu, const Borrowed& u1, const Borrowed& u2,
                            const Optional& out, double clip_eps, Name dtype, Name device) {
          return compute(gpu, out, [&] {
            return (self.*member)(borrow(u1), borrow(u2),
                                  {clip_eps, dtype_named(dtype), device_named(device), borrow(out)});
          });
        },
        "gpu"_a.none(), "u1"_a.noconvert(), "u2"_a.noconvert(), "out"_a.noconvert().none(), "clip_eps"_a,
        "dtype"_a.none(), "device"_a.none());
  }
}

void bind_ranks(nb::module_& module) {
  module.def(
      "pseudo_obs",
      [](const GpuContext* gpu, const Borrowed& table, const Optional& out, std::string_view ties,
         Name device) {
        return compute(gpu, out, [&] {
          return copula::pseudo_obs(borrow(table),
                                    {copula::parse_ties(ties), device_named(device), borrow(out)});
        });
      },
      "gpu"_a.none(), "table"_a.noconvert(), "out"_a.noconvert().none(), "ties"_a, "device"_a.none());
  module.def(
      "empirical_quantile",
      [](const GpuContext* gpu, const Borrowed& u, const Borrowed& table, const Optional& out, Name device) {
        return compute(gpu, out, [&] {
          return copula::empirical_quantile(borrow(table), borrow(u), {device_named(device), borrow(out)});
        });
      },
      "gpu"_a.none(), "u"_a.noconvert(), "table"_a.noconvert(), "out"_a.noconvert().none(),
      "device"_a.none());
  module.def(
      "kendall_tau",
      [](const GpuContext* gpu, const Borrowed& x, const Optional& y, const Optional& out, Name device) {
        return compute(gpu, out, [&] {
          const copula::RankOptions options{device_named(device), borrow(out)};
          return y ? copula::kendall_tau(borrow(x), borrow(*y), options)
                   : copula::kendall_tau_matrix(borrow(x), options);
        });
      },
      "gpu"_a.none(), "x"_a.noconvert(), "y"_a.noconvert().none(), "out"_a.noconvert().none(),
      "device"_a.none());
}

void bind_vines(nb::module_& module) {
  nb::class_<Vine> vine(module, "Vine");
  vine.def(
          "__init__",
          [](Vine* self, int variables, const std::vector<EdgeFields>& fields, const Texts& names) {
            std::vector<copula::Edge> edges;
            edges.reserve(fields.size());
            for (const auto& [first, second, given, pair] : fields)
              edges.push_back({first, second, given, pair});
            new (self) Vine(variables, edges, names);
          },
          "variables"_a, "edges"_a, "names"_a)
      .def_static(
          "fit",
          [](const GpuContext* gpu, const Borrowed& u, const Texts& families, std::string_view criterion,
             std::optional<int> truncation, const Texts& names, double clip_eps, Name device) {
            return fitted_with(
                gpu,
                copula::VineFitOptions{families_named(families), copula::parse_criterion(criterion),
                                       truncation, names, clip_eps, device_named(device)},
                [&](const auto& options) { return Vine::fit(borrow(u), options); });
          },
          "gpu"_a.none(), "u"_a.noconvert(), "families"_a, "criterion"_a, "truncation"_a.none(), "names"_a,
          "clip_eps"_a, "device"_a.none())
      .def_static("from_json", &Vine::from_json, "text"_a)
      .def_static("load", &Vine::load, "path"_a)
      .def("to_json", &Vine::to_json)
      .def("save", &Vine::save, "path"_a)
      .def_prop_ro("variables", &Vine::variables)
      .def_prop_ro("trees", &Vine::trees)
      .def_prop_ro("names", &Vine::names)
      .def_prop_ro("order", &Vine::order)
      .def_prop_ro("fitted", summary_of<Vine>)
      .def("edges",
           [](const Vine& self) {
             std::vector<EdgeFields> fields;
             for (const auto& [first, second, given, pair] : self.edges())
               fields.emplace_back(first, second, given, pair);
             return fields;
           })
      .def("truncated", &Vine::truncated, "trees"_a)
      .def(
          "sample",
          [](const Vine& self, const GpuContext* gpu, const Optional& out, int64_t count, uint64_t seed,
             int64_t start, double clip_eps, Name device) {
            return compute(gpu, out, [&] {
              return self.sample(count, {seed, start, clip_eps, device_named(device), borrow(out)});
            });
          },
          "gpu"_a.none(), "out"_a.noconvert().none(), "count"_a, "seed"_a, "start"_a, "clip_eps"_a,
          "device"_a.none());
  for (const auto& [name, function] : {std::pair("log_pdf", &Vine::log_pdf),
                                       {"log_likelihood", &Vine::log_likelihood},
                                       {"rosenblatt", &Vine::rosenblatt},
                                       {"inverse_rosenblatt", &Vine::inverse_rosenblatt}}) {
    vine.def(
        name,
        [member = function](const Vine& self, const GpuContext* gpu, const Borrowed& u, const Optional& out,
                            double clip_eps, Name device) {
          return compute(gpu, out, [&] {
            return (self.*member)(borrow(u), {clip_eps, device_named(device), borrow(out)});
          });
        },
        "gpu"_a.none(), "u"_a.noconvert(), "out"_a.noconvert().none(), "clip_eps"_a, "device"_a.none());
  }
}

}  // namespace

void bind_copulas(nb::module_& module) {
  bind_pairs(module);
  bind_ranks(module);
  bind_vines(module);
}

}  // namespace isokern::python
