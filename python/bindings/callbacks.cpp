#include "callbacks.hpp"

namespace isokern::python {
namespace {

/// What torch.compiler.disable calls: it sets the tracer of frames, and returns the earlier one. It is not
/// valid until something has imported the compiler.
nb::handle tracer_switch() {
  static nb::handle found;
  static PyObject* const compiler = interned("torch._dynamo");
  if (found.is_valid() || PyDict_GetItem(PyImport_GetModuleDict(), compiler) == nullptr) return found;
  nb::object owner = nb::module_::import_("torch");
  for (const char* name : {"_C", "_dynamo", "eval_frame", "set_eval_frame"})
    owner = nb::getattr(owner, name, nb::none());
  if (!owner.is_none()) found = owner.release();
  return found;
}

}  // namespace

Uncompiled::Uncompiled() : set_tracer_(tracer_switch()) {
  if (set_tracer_.is_valid()) tracer_ = set_tracer_(nb::none());
}

Uncompiled::~Uncompiled() {
  if (tracer_.is_valid() && !tracer_.is_none())
    Py_XDECREF(PyObject_CallFunctionObjArgs(set_tracer_.ptr(), tracer_.ptr(), nullptr));
}

nb::object package(const char* name) {
  PyObject* loaded = PyDict_GetItemString(PyImport_GetModuleDict(), name);
  return loaded != nullptr ? nb::borrow(loaded) : nb::module_::import_(name);
}

}  // namespace isokern::python
