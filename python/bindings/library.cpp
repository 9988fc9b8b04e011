#include "library.hpp"

#include <list>
#include <unordered_map>
#include <utility>

#include "bindings.hpp"
#include "callbacks.hpp"
#include "core/layout.hpp"

namespace isokern::python {
namespace {

// Larger results on the host come from our cache, whose blocks are aligned for SIMD and need no fresh pages.
// Handing one over costs PyTorch far more than NumPy.
constexpr int64_t kLargestOfNumPy = 4 << 10;
constexpr int64_t kLargestOfTorch = 64 << 10;

// Never destroyed: they hold Python's objects, and the interpreter ends first.
std::list<std::pair<nb::handle, Library>>& libraries() {
  static auto& all = *new std::list<std::pair<nb::handle, Library>>();
  return all;
}

Library& library_of_kind(const nb::object& kind) {
  for (auto& [known, library] : libraries()) {
    if (known.is(kind)) return library;
  }
  return libraries().emplace_back(kind, kind).second;
}

std::shared_ptr<void> keep_alive(nb::object object) {
  return {object.release().ptr(), [](PyObject* held) {
            if (!nb::is_alive()) return;
            with_gil_on_any_thread([held] { Py_DECREF(held); });
          }};
}

}  // namespace

Library& Library::of(nb::handle array) {
  // The package keeps each type alive that it has been asked about.
  static auto& by_type = *new std::unordered_map<PyTypeObject*, Library*>();
  if (const auto found = by_type.find(Py_TYPE(array.ptr())); found != by_type.end()) return *found->second;
  Library& library = library_of_kind(call_back(package("isokern._kinds"), "kind_of", array));
  by_type.emplace(Py_TYPE(array.ptr()), &library);
  return library;
}

Library& Library::own() { return library_of_kind(package("isokern._kinds").attr("OWN")); }

void Library::forget_streams() {
  for (auto& [kind, library] : libraries()) std::exchange(library.latest_stream_, {});
}

Library::Library(nb::object kind)
    : is_numpy(flag(kind.attr("is_numpy"))),
      frees_in_stream_order(flag(kind.attr("frees_in_stream_order"))),
      has_streams(flag(kind.attr("has_streams"))),
      allocates_on_gpu(nb::hasattr(kind, "allocate")),
      is_abstract(nb::hasattr(kind, "described")),
      kind_(std::move(kind)),
      torch_(nb::hasattr(kind_, "torch") ? Torch::find(kind_.attr("torch")) : nullptr) {}

Array Library::stand_in(nb::handle spec) {
  Shape shape;
  for (const nb::handle extent : spec.attr("shape")) shape.push_back(integer("an extent", extent));
  return Array::zeros({}, dtype_named(spec.attr("dtype")).value_or(DType::float64)).broadcast_to(shape);
}

nb::object Library::described(const detail::ArraySpec& spec) const {
  return call_back(kind_, "described", spec.shape, dtype_name(spec.dtype));
}

std::optional<Array> Library::view(nb::handle array) const {
  if (is_numpy) return numpy::view(array);
  if (is_abstract) return stand_in(array);
  return torch_ ? torch_->view(array) : std::nullopt;
}

std::optional<int> Library::gpu_index(nb::handle array) const {
  return is_numpy ? std::nullopt : nb::cast<std::optional<int>>(call_back(kind_, "gpu_index", array));
}

nb::object Library::exported(nb::handle array, std::optional<uintptr_t> stream) const {
  return call_back(kind_, "export", array, stream);
}

std::optional<Array> Library::claim_output(nb::handle array) const {
  std::optional<Array> elements = view(array);
  if (elements && torch_) {
    torch_->count_change(array);
  } else if (!elements || !numpy::is_writable(array)) {
    call_back(kind_, "claim_output", array);
  }
  return elements;
}

Stream Library::current_stream(int index) {
  // PyTorch never destroys a stream, so none needs an owner.
  nb::object owner = nb::none();
  StreamKey key{index, 0, PyThreadState_GetID(PyThreadState_Get())};
  if (torch_) {
    key.number = torch_->current_stream(index);
  } else {
    const nb::object pair = call_back(kind_, "current_stream", index);
    key.number = nb::cast<uintptr_t>(pair[0]);
    owner = pair[1];
  }
  if (latest_stream_ && latest_key_ == key) return *latest_stream_;
  Stream stream = Stream::wrap(cuda_device(index), stream_handle(key.number), keep_alive(std::move(owner)));
  latest_key_ = key;
  // Destroying the earlier one may let another thread in here, so that comes last.
  std::exchange(latest_stream_, stream);
  return stream;
}

std::optional<Allocated> Library::allocate(const detail::ArraySpec& spec, const Device& home) const {
  const int64_t bytes = detail::checked_size(spec.shape, spec.dtype) * detail::info_of(spec.dtype).bytes;
  if (!home.is_gpu()) {
    if (is_numpy && bytes <= kLargestOfNumPy) return numpy::empty(spec);
    return torch_ && bytes <= kLargestOfTorch ? torch_->empty(spec, home) : std::nullopt;
  }
  if (!allocates_on_gpu) return {};
  if (auto tensor = torch_ ? torch_->empty(spec, home) : std::nullopt) return tensor;
  const nb::object pair = call_back(kind_, "allocate", home.index(), spec.shape, dtype_name(spec.dtype));
  return Allocated{pair[0],
                   Array::wrap(pointer_at(nb::cast<uintptr_t>(pair[1])), spec.shape, spec.dtype, home)};
}

std::shared_ptr<void> Library::lend(int64_t bytes, const Device& gpu) const {
  try {
    std::optional<Allocated> loan = allocate({{bytes}, DType::uint8}, gpu);
    if (!loan) return nullptr;
    return {keep_alive(std::move(loan->object)), loan->array.raw_data()};
  } catch (const nb::python_error& error) {
    // Each library has its own exception for a full GPU.
    if (!error.matches(PyExc_MemoryError) && !error.matches(PyExc_RuntimeError)) throw;
    return nullptr;
  }
}

nb::object Library::adopt(const Buffer& result, nb::handle like) const {
  if (torch_ && !result.array.device().is_gpu()) return torch_->adopt(result.array);
  return call_back(kind_, "adopt", nb::cast(result, nb::rv_policy::copy), like);
}

}  // namespace isokern::python
