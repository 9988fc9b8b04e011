#include "arguments.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include "callbacks.hpp"
#include "core/process_local.hpp"
#include "gil.hpp"
#include "isokern/error.hpp"

namespace isokern::python {
namespace {

// Far more than the spellings that one program uses.
constexpr size_t kRememberedDTypes = 256;

/// Guarded by the GIL. A forked child has lost its GPUs, and asks again.
struct LatestDevice {
  std::string name = "cpu";
  Device device;
};

/// The result of `__index__`; not valid if there is none.
nb::object index_of(nb::handle value) {
  nb::object number = nb::steal(PyNumber_Index(value.ptr()));
  if (number.is_valid()) return number;
  if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw nb::python_error();
  PyErr_Clear();
  return {};
}

/// float() and `__index__` read a tensor without a word to its tracer or gradient.
void expect_real_constant(nb::handle number) {
  if (!PyFloat_Check(number.ptr()) && !PyLong_Check(number.ptr()))
    call_back(package("isokern._kinds"), "expect_real_constant", number);
}

nb::object whole_number(const char* name, nb::handle value) {
  nb::object number = index_of(value);
  if (number.is_valid()) return number;
  throw nb::type_error(fmt::format("{} must be an integer, not {}", name, nb::repr(value).c_str()).c_str());
}

}  // namespace

int64_t integer_of_bits(const char* name, nb::handle value, int bits) {
  const nb::object number = whole_number(name, value);
  int overflows = 0;
  const int64_t result = PyLong_AsLongLongAndOverflow(number.ptr(), &overflows);
  const int64_t sign = result >> (bits - 1);
  if (overflows == 0 && (sign == 0 || sign == -1)) return result;
  throw InvalidArgument(fmt::format("{} is out of range: {}", name, text(number)));
}

double real(nb::handle value) {
  expect_real_constant(value);
  return PyFloat_AsDouble(owned(PyNumber_Float(value.ptr())).ptr());
}

std::string text(nb::handle value) {
  const nb::object printed = owned(PyObject_Str(value.ptr()));
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(printed.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  return {bytes, static_cast<size_t>(size)};
}

uint64_t seed_of(nb::handle seed) {
  if (uint64_t value = 0; nb::try_cast(whole_number("seed", seed), value)) return value;
  throw InvalidArgument(fmt::format("the seed must be from 0 to 2**64 - 1, not {}", text(seed)));
}

std::optional<Scalar> initial_of(nb::handle initial) {
  if (initial.is_none()) return {};
  if (PyFloat_Check(initial.ptr())) return real(initial);
  expect_real_constant(initial);
  const nb::object number = index_of(initial);
  if (!number.is_valid()) return real(initial);
  if (int64_t value = 0; nb::try_cast(number, value)) return value;
  if (uint64_t value = 0; nb::try_cast(number, value)) return value;
  throw InvalidArgument(fmt::format("the initial value {} does not fit 64 bits; pass a float", text(number)));
}

Axes axes_of(nb::handle axis) {
  if (!PyTuple_Check(axis.ptr()) && !PyList_Check(axis.ptr())) return optional_integer<int>("axis", axis);
  Shape numbers;
  for (const nb::handle number : axis) numbers.push_back(integer<int>("axis", number));
  return Axes(numbers);
}

std::optional<DType> dtype_named(nb::handle dtype) {
  if (dtype.is_none()) return {};
  // NumPy takes microseconds to name a dtype.
  static const nb::handle remembered = nb::dict().release();
  if (PyObject* number = PyDict_GetItemWithError(remembered.ptr(), dtype.ptr()))
    return static_cast<DType>(PyLong_AsLong(number));
  PyErr_Clear();
  const DType found = parse_dtype(text(call_back(package("isokern._dtypes"), "dtype_name", dtype)));
  if (nb::len(remembered) < kRememberedDTypes &&
      PyDict_SetItem(remembered.ptr(), dtype.ptr(), nb::int_(static_cast<int>(found)).ptr()) != 0)
    PyErr_Clear();
  return found;
}

std::optional<Device> device_named(nb::handle device) {
  if (device.is_none()) return {};
  std::string name = text(device);
  auto& latest = detail::process_local<LatestDevice>();
  if (name == latest.name) return latest.device;
  const Device found = [&] {
    // This may start a driver.
    const ReleasedGil released;
    return Device(name);
  }();
  latest = {std::move(name), found};
  return found;
}

}  // namespace isokern::python
