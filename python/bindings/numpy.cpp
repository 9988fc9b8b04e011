#include "numpy.hpp"

#include <nanobind/stl/string_view.h>

#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "arguments.hpp"
#include "callbacks.hpp"
#include "core/dtypes.hpp"

namespace isokern::python::numpy {
namespace {

// The leading fields of PyArray_Descr and PyArrayObject. Declaring them spares the build NumPy's headers.
struct Descriptor {
  PyObject base;
  PyTypeObject* scalar_type;
  char kind;
  char code;
  char byte_order;
};

struct ArrayObject {
  PyObject base;
  void* data;
  int rank;
  int64_t* shape;
  int64_t* byte_strides;
  PyObject* owner;
  Descriptor* descriptor;
  int flags;
};
static_assert(sizeof(Py_ssize_t) == sizeof(int64_t));

constexpr int kPackedInCOrder = 0x1;
constexpr int kAligned = 0x100;
constexpr int kWritable = 0x400;

ArrayObject& fields_of(nb::handle array) { return *reinterpret_cast<ArrayObject*>(array.ptr()); }

/// Entries of NumPy's table, by their fixed places in it.
struct Interface {
  explicit Interface(void** table)
      : array_type(static_cast<PyTypeObject*>(table[2])),
        array_return(reinterpret_cast<decltype(array_return)>(table[76])),
        new_from_descr(reinterpret_cast<decltype(new_from_descr)>(table[94])),
        set_base_object(reinterpret_cast<decltype(set_base_object)>(table[282])) {}

  PyTypeObject* array_type;
  PyObject* (*array_return)(PyObject* stolen);
  PyObject* (*new_from_descr)(PyTypeObject* type, PyObject* stolen_descriptor, int rank, const int64_t* shape,
                              const int64_t* strides, void* data, int flags, PyObject* parent);
  int (*set_base_object)(PyObject* array, PyObject* stolen_owner);
};

std::optional<Interface> loaded;

const Interface& api() { return *loaded; }  // NOLINT(bugprone-unchecked-optional-access): load() came first.

/// NumPy has several scalar types for one dtype, such as long and long long.
std::optional<DType> dtype_in(Descriptor& descriptor) {
  static std::vector<std::pair<PyTypeObject*, DType>> known;
  for (const auto& [scalar_type, dtype] : known) {
    if (scalar_type == descriptor.scalar_type) return dtype;
  }
  const Uncompiled uncompiled;
  const std::string name = text(nb::handle(&descriptor.base).attr("name"));
  const auto dtype = detail::find_dtype([&](const auto& row) { return row.name == name; });
  if (dtype) known.emplace_back(descriptor.scalar_type, *dtype);
  return dtype;
}

nb::object new_array(const Shape& shape, DType dtype, void* data) {
  static std::array<nb::handle, detail::kDTypes.size()> descriptors;
  nb::handle& descriptor = descriptors.at(static_cast<size_t>(dtype));
  if (!descriptor.is_valid())
    descriptor = call_back(package("isokern._dtypes"), "numpy_dtype", dtype_name(dtype)).release();
  return owned(api().new_from_descr(api().array_type, descriptor.inc_ref().ptr(),
                                    static_cast<int>(shape.size()), shape.data(), nullptr, data,
                                    data == nullptr ? 0 : kWritable, nullptr));
}

}  // namespace

void load() {
  const bool is_first_version = text(nb::module_::import_("numpy").attr("__version__")).starts_with("1.");
  const nb::object table =
      nb::module_::import_(is_first_version ? "numpy.core.multiarray" : "numpy._core.multiarray")
          .attr("_ARRAY_API");
  void* entries = PyCapsule_GetPointer(table.ptr(), nullptr);
  if (entries == nullptr) throw nb::python_error();
  loaded.emplace(static_cast<void**>(entries));
}

std::optional<Array> view(nb::handle object) {
  if (Py_TYPE(object.ptr()) != api().array_type) return {};
  const ArrayObject& array = fields_of(object);
  constexpr char kSwapped = std::endian::native == std::endian::little ? '>' : '<';
  if ((array.flags & kAligned) == 0 || array.descriptor->byte_order == kSwapped) return {};
  const std::optional<DType> dtype = dtype_in(*array.descriptor);
  if (!dtype) return {};
  Shape strides;
  for (int axis = 0; (array.flags & kPackedInCOrder) == 0 && axis < array.rank; ++axis) {
    const int64_t bytes = detail::info_of(*dtype).bytes;
    if (array.byte_strides[axis] % bytes != 0) return {};
    strides.push_back(array.byte_strides[axis] / bytes);
  }
  return Array::wrap(array.data, Shape(array.shape, array.shape + array.rank), *dtype, {},
                     std::move(strides));
}

bool is_writable(nb::handle array) { return (fields_of(array).flags & kWritable) != 0; }

Allocated empty(const detail::ArraySpec& spec) {
  nb::object object = new_array(spec.shape, spec.dtype, nullptr);
  void* data = fields_of(object).data;
  return {std::move(object), Array::wrap(data, spec.shape, spec.dtype)};
}

nb::object share(const Array& array) {
  auto kept = std::make_unique<Array>(array.contiguous());
  nb::capsule owner(kept.get(), [](void* held) noexcept { delete static_cast<Array*>(held); });
  nb::object object = new_array(array.shape(), array.dtype(), kept.release()->raw_data());
  if (api().set_base_object(object.ptr(), owner.release().ptr()) != 0) throw nb::python_error();
  return object;
}

nb::object scalar_if_no_axes(nb::object array) { return owned(api().array_return(array.release().ptr())); }

}  // namespace isokern::python::numpy
