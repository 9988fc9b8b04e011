#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <optional>
#include <string>

#include "isokern/array.hpp"
#include "isokern/detail/function_ref.hpp"
#include "isokern/stream.hpp"

// The private module isokern._core. The package's Python code documents it and hands it plain arrays.
namespace isokern::python {

namespace nb = nanobind;

using Borrowed = nb::ndarray<nb::ro>;

/// An Array over Python's memory, valid while `array` is.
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
};

/// Runs `work` without the GIL, on the context's stream, until it ends or a signal handler raises.
void run_released(const GpuContext* gpu, detail::FunctionRef<void()> work);

/// The same for work that makes an array, which comes from the context's allocator if it has one.
/// Work that writes to `out` gives None.
nb::object compute(const GpuContext* gpu, const std::optional<Borrowed>& out,
                   detail::FunctionRef<Array()> work);

inline std::optional<Device> device_named(const std::optional<std::string_view>& name) {
  return name ? std::optional<Device>(*name) : std::nullopt;
}

void bind_exchange(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_events(nb::module_& module);
void bind_event_files(nb::module_& module);
void bind_representations(nb::module_& module);
void bind_simulator(nb::module_& module);
void bind_signals(nb::module_& module);
void bind_kernels(nb::module_& module);

}  // namespace isokern::python
