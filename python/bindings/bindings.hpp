#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/detail/nb_list.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "arguments.hpp"
#include "call.hpp"

/// nanobind's conversion of lists, for Shape.
template <>
struct nanobind::detail::type_caster<isokern::Shape> : list_caster<isokern::Shape, int64_t> {};

// The private module isokern._core. The package's Python code has the signatures and the documentation, and
// passes its arguments on as they came.
namespace isokern::python {

/// What PartialSum and PartialGrid have in common.
template <class Partial>
nb::class_<Partial> bind_partial(nb::module_& module, const char* name) {
  return nb::class_<Partial>(module, name)
      .def("add", [](const Partial& self,
                     const Partial& other) { return Call().made([&] { return self + other; }); })
      .def("result", [](const Partial& self) { return Call().compute([&] { return self.result(); }); })
      .def("state", [](const Partial& self) { return numpy::share(self.state()); })
      .def_static("from_state", [](Given state) { return Partial::from_state(Call().read(state)); })
      .def_prop_ro("count", &Partial::count);
}

void bind_buffers(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_sorting(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_fused(nb::module_& module);
void bind_random(nb::module_& module);
void bind_events(nb::module_& module);
void bind_event_filters(nb::module_& module);
void bind_event_files(nb::module_& module);
void bind_representations(nb::module_& module);
void bind_simulator(nb::module_& module);
void bind_signals(nb::module_& module);
void bind_spectra(nb::module_& module);
void bind_recursive_filters(nb::module_& module);
void bind_signal_files(nb::module_& module);
void bind_copulas(nb::module_& module);
void bind_risk(nb::module_& module);
void bind_mpi(nb::module_& module);
void bind_scatter(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_products(nb::module_& module);

}  // namespace isokern::python
