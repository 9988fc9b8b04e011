#pragma once

#include <nanobind/nanobind.h>

#include "gil.hpp"

// How the bindings call Python.
namespace isokern::python {

namespace nb = nanobind;

/// Takes the new reference that a function of Python's C interface returned, or throws its error.
inline nb::object owned(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// A name for lookups, which lives as long as the process.
inline PyObject* interned(const char* name) { return PyUnicode_InternFromString(name); }

/// To torch.compile a binding is a break in its graph, but it would trace the Python code that a binding
/// calls, and freeze the answers about a tensor. While this lives, it traces nothing on this thread.
class Uncompiled {
 public:
  Uncompiled();
  ~Uncompiled();
  Uncompiled(const Uncompiled&) = delete;
  Uncompiled& operator=(const Uncompiled&) = delete;

 private:
  nb::handle set_tracer_;
  nb::object tracer_;
};

/// A module of the package.
nb::object package(const char* name);

/// Calls a function of a module, or a method.
template <class... Arguments>
nb::object call_back(nb::handle owner, const char* name, const Arguments&... arguments) {
  const Uncompiled uncompiled;
  nb::object result;
  park_if_ended([&] { result = owner.attr(name)(arguments...); });
  return result;
}

}  // namespace isokern::python
