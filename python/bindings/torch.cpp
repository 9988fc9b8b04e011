#include "torch.hpp"

#include <algorithm>

#include "arguments.hpp"
#include "callbacks.hpp"

namespace isokern::python {
namespace {

nb::object tuple_of(const Shape& numbers) {
  nb::object tuple = owned(PyTuple_New(std::ssize(numbers)));
  for (size_t k = 0; k < numbers.size(); ++k)
    PyTuple_SetItem(tuple.ptr(), k, owned(PyLong_FromLongLong(numbers[k])).release().ptr());
  return tuple;
}

bool answers_yes(nb::handle function) { return flag(owned(PyObject_CallNoArgs(function.ptr()))); }

bool answers_yes(nb::handle owner, PyObject* method) {
  return flag(owned(PyObject_CallMethodObjArgs(owner.ptr(), method, nullptr)));
}

}  // namespace

/// DLPackExchangeAPI, up to the last function that is used.
struct Torch::ExchangeTable {
  uint32_t major;
  uint32_t minor;
  void* earlier_version;
  void* allocate;
  void* export_managed;
  int (*import_managed)(VersionedTensor* taken, PyObject** tensor);
  int (*describe)(void* tensor, DLTensor* described);
};

Torch::Torch(nb::handle module) {
  table_ = static_cast<const ExchangeTable*>(PyCapsule_GetPointer(
      module.attr("Tensor").attr("__dlpack_c_exchange_api__").ptr(), "dlpack_exchange_api"));
  if (table_ == nullptr) throw nb::python_error();
  const nb::object native = module.attr("_C");
  watchers_ = {native.attr("_is_tracing"), native.attr("_len_torch_dispatch_stack"),
               native.attr("_len_torch_function_stack"), native.attr("_are_functorch_transforms_active")};
  forward_mode_ = module.attr("autograd").attr("forward_ad").attr("__dict__");
  increment_version_ = native.attr("_increment_version");
  is_grad_enabled_ = module.attr("is_grad_enabled");
  // PyTorch's compiled code allocates with these, at a third of the cost of torch.empty.
  empty_on_cpu_ = native.attr("_dynamo").attr("guards").attr("_empty_strided_cpu");
  empty_on_cuda_ = native.attr("_dynamo").attr("guards").attr("_empty_strided_cuda");
  // A build without CUDA lacks these, and has no tensor that needs them.
  current_gpu_ = nb::getattr(native, "_cuda_getDevice", nb::none());
  current_stream_ = nb::getattr(native, "_cuda_getCurrentRawStream", nb::none());
  for (const detail::DTypeInfo& row : detail::kDTypes)
    dtypes_.at(static_cast<size_t>(row.dtype)) = module.attr(nb::str(row.name.data(), row.name.size()));
}

std::unique_ptr<Torch> Torch::find(nb::handle module) {
  try {
    std::unique_ptr<Torch> found(new Torch(module));
    return found->table_->major == 1 && found->table_->describe != nullptr ? std::move(found) : nullptr;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_AttributeError) && !error.matches(PyExc_ValueError)) throw;
    return nullptr;
  }
}

bool Torch::may_be_traced() const {
  static PyObject* const current_level = interned("_current_level");
  PyObject* level = PyDict_GetItemWithError(forward_mode_.ptr(), current_level);
  return level == nullptr || PyLong_AsLong(level) >= 0 ||
         std::ranges::any_of(watchers_, [](nb::handle watcher) { return answers_yes(watcher); });
}

std::optional<Array> Torch::view(nb::handle tensor) const {
  static PyObject* const requires_grad = interned("requires_grad");
  static PyObject* const is_neg = interned("is_neg");
  static PyObject* const is_conj = interned("is_conj");
  if (may_be_traced()) return {};
  DLTensor described;
  if (table_->describe(tensor.ptr(), &described) != 0) {
    PyErr_Clear();
    return {};
  }
  const int place = described.device.device_type;
  if (place != nb::device::cpu::value && place != nb::device::cuda::value) return {};
  if (flag(owned(PyObject_GetAttr(tensor.ptr(), requires_grad))) && answers_yes(is_grad_enabled_)) return {};
  // What `described` points to is the tensor's own, and the calls below let other threads run.
  std::optional<Array> array = view_of(described);
  if (array &&
      (answers_yes(tensor, is_neg) || (detail::is_complex(array->dtype()) && answers_yes(tensor, is_conj))))
    array.reset();
  return array;
}

void Torch::count_change(nb::handle tensor) const { increment_version_(nb::make_tuple(tensor)); }

nb::object Torch::layout_of(const detail::ArraySpec& spec) {
  if (latest_layout_.is_valid() && spec.dtype == latest_spec_.dtype && spec.shape == latest_spec_.shape)
    return latest_layout_;
  Shape strides(spec.shape.size(), 1);
  for (int axis = spec.rank() - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * std::max<int64_t>(spec.shape[axis], 1);
  latest_layout_ =
      nb::make_tuple(tuple_of(spec.shape), tuple_of(strides), dtypes_.at(static_cast<size_t>(spec.dtype)));
  latest_spec_ = spec;
  return latest_layout_;
}

std::optional<Allocated> Torch::empty(const detail::ArraySpec& spec, const Device& home) {
  if (home.is_gpu() && nb::cast<int>(current_gpu_()) != home.index()) return {};
  nb::object tensor = owned(
      PyObject_Call((home.is_gpu() ? empty_on_cuda_ : empty_on_cpu_).ptr(), layout_of(spec).ptr(), nullptr));
  DLTensor described;
  if (table_->describe(tensor.ptr(), &described) != 0) throw nb::python_error();
  return Allocated{std::move(tensor), Array::wrap(described.data, spec.shape, spec.dtype, home)};
}

nb::object Torch::adopt(const Array& array) const {
  PyObject* tensor = nullptr;
  if (table_->import_managed(managed_tensor_of(array), &tensor) != 0) throw nb::python_error();
  return nb::steal(tensor);
}

uintptr_t Torch::current_stream(int index) const { return nb::cast<uintptr_t>(current_stream_(index)); }

}  // namespace isokern::python
