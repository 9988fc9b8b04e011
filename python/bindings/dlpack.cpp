#include "dlpack.hpp"

#include <fmt/format.h>

#include <array>
#include <memory>
#include <vector>

#include "core/backend.hpp"
#include "core/dtypes.hpp"
#include "isokern/error.hpp"

namespace isokern::python {
namespace {

constexpr nb::dlpack::dtype to_dlpack(const detail::DTypeInfo& row) {
  return {row.dlpack_code, static_cast<uint8_t>(8 * row.bytes), 1};
}

DType from_dlpack(const nb::dlpack::dtype& given) {
  if (const auto dtype = detail::find_dtype([&](const auto& row) { return to_dlpack(row) == given; }))
    return *dtype;
  constexpr std::array kFamilies = {"int", "uint", "float", "handle", "bfloat", "complex"};
  throw InvalidArgument(
      fmt::format("the dtype {}{} is not supported; convert to an integer type, float32 or float64",
                  given.code < kFamilies.size() ? kFamilies.at(given.code) : "float", given.bits));
}

Device home_of(const DLTensor& tensor) {
  const auto [type, index] = tensor.device;
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return {};
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) return cuda_device(index);
  throw Unsupported(
      "the array is on a device that is neither the CPU nor a CUDA GPU; move it to one of those");
}

void* first_element(const DLTensor& tensor) { return static_cast<char*>(tensor.data) + tensor.byte_offset; }

Shape shape_of(const DLTensor& tensor) { return {tensor.shape, tensor.shape + tensor.ndim}; }

Shape strides_of(const DLTensor& tensor) {
  return tensor.strides == nullptr ? Shape() : Shape(tensor.strides, tensor.strides + tensor.ndim);
}

}  // namespace

const DLTensor& tensor_in(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0)
    return *static_cast<const DLTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto* held =
        static_cast<const VersionedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    if (held->major == 1) return held->tensor;
  }
  throw nb::type_error("the array's __dlpack__ gave no unused capsule of DLPack 1");
}

std::optional<Array> view_of(const DLTensor& tensor) {
  const DType dtype = from_dlpack(tensor.dtype);
  const Device home = home_of(tensor);
  void* data = first_element(tensor);
  if ((reinterpret_cast<uintptr_t>(data) & (detail::alignment_on(home, dtype) - 1)) != 0) return {};
  return Array::wrap(data, shape_of(tensor), dtype, home, strides_of(tensor));
}

Array aligned_copy(const DLTensor& tensor) {
  Array aligned = Array::empty(shape_of(tensor), from_dlpack(tensor.dtype), home_of(tensor));
  Shape shape = aligned.shape();
  Shape strides = tensor.strides == nullptr ? aligned.strides() : strides_of(tensor);
  for (int64_t& stride : strides) stride *= itemsize(aligned.dtype());
  shape.push_back(itemsize(aligned.dtype()));
  strides.push_back(1);
  copy(Array::wrap(aligned.raw_data(), shape, DType::uint8, aligned.device()),
       Array::wrap(first_element(tensor), shape, DType::uint8, aligned.device(), strides));
  return aligned;
}

nb::object exporter_of(const Array& array) {
  auto kept = std::make_unique<Array>(array);
  const nb::capsule owner(kept.get(), [](void* held) noexcept { delete static_cast<Array*>(held); });
  const Array& held = *kept.release();
  const std::vector<size_t> shape(held.shape().begin(), held.shape().end());
  const int type = held.device().is_gpu() ? nb::device::cuda::value : nb::device::cpu::value;
  return nb::ndarray<nb::array_api>(held.raw_data(), shape.size(), shape.data(), owner, nullptr,
                                    to_dlpack(detail::info_of(held.dtype())), type, held.device().index())
      .cast(nb::rv_policy::reference);
}

VersionedTensor* managed_tensor_of(const Array& array) {
  struct Managed {
    Array array;
    Shape shape = array.shape();
    Shape strides = array.strides();
    VersionedTensor versioned{};
  };
  auto* managed = new Managed{array};
  managed->versioned = {.major = 1,
                        .minor = 0,
                        .manager = managed,
                        .deleter = [](VersionedTensor* self) { delete static_cast<Managed*>(self->manager); },
                        .flags = 0,
                        .tensor = {.data = array.raw_data(),
                                   .device = {nb::device::cpu::value, 0},
                                   .ndim = array.rank(),
                                   .dtype = to_dlpack(detail::info_of(array.dtype())),
                                   .shape = managed->shape.data(),
                                   .strides = managed->strides.data()}};
  return &managed->versioned;
}

Device cuda_device(int index) {
  // Parsing a name would show in the time of a small call.
  thread_local Device latest;
  if (!latest.is_gpu() || latest.index() != index) latest = fmt::format("cuda:{}", index);
  return latest;
}

}  // namespace isokern::python
