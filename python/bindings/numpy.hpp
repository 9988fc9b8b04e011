#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "ops/output.hpp"

namespace isokern::python {

namespace nb = nanobind;

/// A new array of the caller's library, and its elements.
struct Allocated {
  nb::object object;
  Array array;
};

/// NumPy's arrays, through the part of its C interface that is the same in versions 1 and 2.
namespace numpy {

/// Comes before the others.
void load();

/// The elements of a plain ndarray that is aligned, in this machine's byte order and of one of our dtypes.
std::optional<Array> view(nb::handle object);

/// For an array that has a view.
bool is_writable(nb::handle array);

Allocated empty(const detail::ArraySpec& spec);

/// An ndarray that keeps a host array alive.
nb::object share(const Array& array);

nb::object scalar_if_no_axes(nb::object array);

}  // namespace numpy
}  // namespace isokern::python
