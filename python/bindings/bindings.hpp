#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/detail/nb_list.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isokern/array.hpp"
#include "isokern/detail/function_ref.hpp"
#include "isokern/scalar.hpp"
#include "isokern/stream.hpp"

/// nanobind's conversion of lists, for Shape.
template <>
struct nanobind::detail::type_caster<isokern::Shape> : list_caster<isokern::Shape, int64_t> {};

// The private module isokern._core. The package's Python code documents it and hands it plain arrays.
namespace isokern::python {

namespace nb = nanobind;

using Borrowed = nb::ndarray<nb::ro>;
using Optional = std::optional<Borrowed>;
using Name = std::optional<std::string_view>;

/// An Array over Python's memory, valid while `array` is; of unaligned memory, a copy.
Array borrow(const Borrowed& array);

inline std::optional<Array> borrow(const std::optional<Borrowed>& array) {
  return array ? std::optional(borrow(*array)) : std::nullopt;
}

/// A NumPy array, or for GPU memory a GpuBuffer, that keeps `array` alive.
nb::object lend(const Array& array);

/// Where another library does its GPU work, and how it makes arrays there.
struct GpuContext {
  Stream stream;
  std::optional<nb::callable> allocate;
  bool frees_in_stream_order;
};

/// Runs `work` without the GIL, on the context's stream, until it ends or a signal handler raises.
void run_released(const GpuContext* gpu, detail::FunctionRef<void()> work);

/// The same for work that returns an object of the library's.
template <class Work>
auto made_released(const GpuContext* gpu, const Work& work) {
  std::vector<decltype(work())> made;
  run_released(gpu, [&] { made.push_back(work()); });
  return std::move(made[0]);
}

/// The same for work that makes an array, which comes from the context's allocator if it has one.
/// Work that writes to `out` gives None.
nb::object compute(const GpuContext* gpu, const std::optional<Borrowed>& out,
                   detail::FunctionRef<Array()> work);

/// The same for work that fills `count` results in order; they come as a list.
nb::object compute_several(const GpuContext* gpu, bool has_out, int count,
                           detail::FunctionRef<void(std::span<Array>)> work);

inline std::optional<Device> device_named(const std::optional<std::string_view>& name) {
  return name ? std::optional<Device>(*name) : std::nullopt;
}

inline std::optional<DType> dtype_named(Name name) {
  return name ? std::optional(parse_dtype(*name)) : std::nullopt;
}

using Number = std::optional<std::variant<int64_t, uint64_t, double>>;

inline std::optional<Scalar> scalar_of(const Number& number) {
  if (!number) return std::nullopt;
  return std::visit([](auto value) { return Scalar(value); }, *number);
}

/// What PartialSum and PartialGrid have in common.
template <class Partial>
nb::class_<Partial> bind_partial(nb::module_& module, const char* name) {
  return nb::class_<Partial>(module, name)
      .def(
          "add",
          [](const Partial& self, const Partial& other) {
            return made_released(nullptr, [&] { return self + other; });
          },
          nb::arg("other"))
      .def("result", [](const Partial& self) { return compute(nullptr, {}, [&] { return self.result(); }); })
      .def("state", [](const Partial& self) { return lend(self.state()); })
      .def_static(
          "from_state", [](const Borrowed& state) { return Partial::from_state(borrow(state)); },
          nb::arg("state").noconvert())
      .def_prop_ro("count", &Partial::count);
}

void bind_exchange(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_events(nb::module_& module);
void bind_event_files(nb::module_& module);
void bind_representations(nb::module_& module);
void bind_simulator(nb::module_& module);
void bind_signals(nb::module_& module);
void bind_copulas(nb::module_& module);
void bind_mpi(nb::module_& module);
void bind_kernels(nb::module_& module);

}  // namespace isokern::python
