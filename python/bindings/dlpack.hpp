#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>

#include "isokern/array.hpp"

// Arrays as DLPack describes them.
namespace isokern::python {

namespace nb = nanobind;

using DLTensor = nb::dlpack::dltensor;

/// DLManagedTensorVersioned.
struct VersionedTensor {
  uint32_t major;
  uint32_t minor;
  void* manager;
  void (*deleter)(VersionedTensor* self);
  uint64_t flags;
  DLTensor tensor;
};

/// Valid while the capsule is, which stays unconsumed and so frees it.
const DLTensor& tensor_in(nb::handle capsule);

/// None if the elements are not aligned. Throws for a dtype or a device that isokern lacks.
std::optional<Array> view_of(const DLTensor& tensor);

/// Kernels read whole elements, so those at an odd address are first copied as bytes.
Array aligned_copy(const DLTensor& tensor);

/// An object with `__dlpack__`, for a contiguous array on the host or on CUDA.
nb::object exporter_of(const Array& array);

/// Keeps an array on the host alive until its deleter is called, which needs no GIL.
VersionedTensor* managed_tensor_of(const Array& array);

Device cuda_device(int index);

}  // namespace isokern::python
