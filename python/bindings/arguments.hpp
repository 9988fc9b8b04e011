#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>

#include "isokern/reduce.hpp"

// Turns what users pass into the values of an options struct, or says which argument is wrong.
namespace isokern::python {

namespace nb = nanobind;

/// An argument as the user passed it, None included. Its name and default stand in the Python signature.
struct Given : nb::handle {};

/// Anything with `__index__` that fits a signed integer of so many bits.
int64_t integer_of_bits(const char* name, nb::handle value, int bits);

template <class T = int64_t>
T integer(const char* name, nb::handle value) {
  return static_cast<T>(integer_of_bits(name, value, 8 * sizeof(T)));
}

template <class T = int64_t>
std::optional<T> optional_integer(const char* name, nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(integer<T>(name, value));
}

// As Python's bool(), float() and str().
inline bool flag(nb::handle value) {
  const int truth = value.ptr() == Py_False ? 0 : PyObject_IsTrue(value.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

double real(nb::handle value);
std::string text(nb::handle value);

inline std::optional<double> optional_real(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(real(value));
}

inline std::optional<std::string> optional_text(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(text(value));
}

uint64_t seed_of(nb::handle seed);
/// Keeps an integer exact, whichever library made it.
std::optional<Scalar> initial_of(nb::handle initial);
Axes axes_of(nb::handle axis);
/// The dtypes of NumPy and PyTorch, and their names.
std::optional<DType> dtype_named(nb::handle dtype);
/// A `torch.device` prints as its name.
std::optional<Device> device_named(nb::handle device);

}  // namespace isokern::python

template <>
struct nanobind::detail::has_arg_defaults<isokern::python::Given> : std::true_type {};

template <>
struct nanobind::detail::type_caster<isokern::python::Given> {
  NB_TYPE_CASTER(isokern::python::Given, const_name("object"))

  bool from_python(handle given, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value = {given};
    return true;
  }
};
