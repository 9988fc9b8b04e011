#include "fused_arguments.hpp"

#include <cstring>

#include "callbacks.hpp"
#include "ops/graph/casts.hpp"

namespace isokern::python {
namespace {

using detail::Number;

Number plain_integer(nb::handle value) {
  if (int64_t number = 0; nb::try_cast(value, number)) return Number::weak(number);
  if (uint64_t number = 0; nb::try_cast(value, number)) return Number::weak(number);
  // NumPy too takes it beside floats alone.
  return Number::weak(real(value));
}

std::optional<Number> numpy_scalar(nb::handle value) {
  Call call;
  const Array array = call.read(value);
  uint64_t bits = 0;
  if (detail::is_complex(array.dtype())) return {};
  std::memcpy(&bits, array.raw_data(), array.size_bytes());
  if (itemsize(array.dtype()) < 4) {
    const DType word =
        array.dtype() == DType::boolean || detail::is_half(array.dtype()) ? DType::uint16 : array.dtype();
    bits = detail::cast_value<detail::OnHost>(bits, DType::uint32, word);
  }
  return Number{{array.dtype()}, bits};
}

}  // namespace

std::optional<Number> number_of(nb::handle value) {
  PyObject* const object = value.ptr();
  if (PyFloat_CheckExact(object)) return Number::weak(PyFloat_AsDouble(object));
  if (PyBool_Check(object)) return Number::weak(object == Py_True);
  if (PyLong_Check(object)) return plain_integer(value);
  static const nb::handle generic = nb::object(nb::module_::import_("numpy").attr("generic")).release();
  if (PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(generic.ptr()))) return numpy_scalar(value);
  if (PyFloat_Check(object)) return Number::weak(real(value));
  return {};
}

}  // namespace isokern::python
