#include <fmt/format.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>

#include "bindings.hpp"
#include "core/backend.hpp"
#include "core/dtypes.hpp"
#include "core/lender.hpp"
#include "gil.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/output.hpp"

namespace isokern::python {
namespace {

using namespace nb::literals;

nb::dlpack::dtype to_dlpack(DType dtype) {
  return {detail::info_of(dtype).dlpack_code, static_cast<uint8_t>(8 * itemsize(dtype)), 1};
}

DType from_dlpack(const nb::dlpack::dtype& given) {
  if (const auto dtype = detail::find_dtype([&](const auto& row) { return to_dlpack(row.dtype) == given; }))
    return *dtype;
  constexpr std::array kFamilies = {"int", "uint", "float", "handle", "bfloat", "complex"};
  throw InvalidArgument(
      fmt::format("the dtype {}{} is not supported; convert to an integer type, float32 or float64",
                  given.code < kFamilies.size() ? kFamilies.at(given.code) : "float", given.bits));
}

/// DLPack's numbers for each kind of GPU. Only isokern can use its OpenCL and WebGPU addresses, so
/// those get numbers that no other library gives or takes.
struct GpuType {
  DeviceKind kind;
  int number;
  const char* name;
};

constexpr std::array<GpuType, 4> kGpuTypes = {{{DeviceKind::cuda, nb::device::cuda::value, "cuda"},
                                               {DeviceKind::cuda, nb::device::cuda_managed::value, "cuda"},
                                               {DeviceKind::opencl, 104, "opencl"},
                                               {DeviceKind::webgpu, 115, "webgpu"}}};

Device gpu_numbered(const GpuType& type, int index) {
  // Parsing a name would show in the time of a small call.
  thread_local Device latest;
  if (latest.kind() != type.kind || latest.index() != index) latest = fmt::format("{}:{}", type.name, index);
  return latest;
}

Device home_of(const Borrowed& array) {
  const int number = array.device_type();
  if (number == nb::device::cpu::value || number == nb::device::cuda_host::value) return {};
  const auto* type = std::ranges::find(kGpuTypes, number, &GpuType::number);
  if (type != kGpuTypes.end()) return gpu_numbered(*type, array.device_id());
  throw Unsupported(
      "the array is on a device that is neither the CPU nor a CUDA GPU; move it to one of those");
}

template <class Framework>
nb::object export_as(const Array& array) {
  auto kept = std::make_unique<Array>(array);
  const nb::capsule owner(kept.get(), [](void* held) noexcept { delete static_cast<Array*>(held); });
  const Array& held = *kept.release();
  const std::vector<size_t> shape(held.shape().begin(), held.shape().end());
  const int type = held.device().is_gpu()
                       ? std::ranges::find(kGpuTypes, held.device().kind(), &GpuType::kind)->number
                       : nb::device::cpu::value;
  return nb::ndarray<Framework>(held.raw_data(), shape.size(), shape.data(), owner, nullptr,
                                to_dlpack(held.dtype()), type, held.device().index())
      .cast(nb::rv_policy::reference);
}

/// An array in isokern's own GPU memory, and the stream that writes it.
struct GpuBuffer {
  Array array;
  Stream stream;
};

void* pointer_at(uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// The protocol calls the legacy default stream 1, and other libraries 0.
void* stream_handle(uintptr_t number) { return number == 1 ? nullptr : pointer_at(number); }

std::shared_ptr<void> keep_alive(nb::object object) {
  return {object.release().ptr(), [](PyObject* held) {
            if (!nb::is_alive()) return;
            with_gil_on_any_thread([held] { Py_DECREF(held); });
          }};
}

/// Scratch memory as one of the caller's arrays, or null.
std::shared_ptr<void> borrow_bytes(const GpuContext& gpu, int64_t bytes) {
  if (!gpu.allocate) return nullptr;
  try {
    const nb::object pair = (*gpu.allocate)(Shape{bytes}, "uint8");
    return {keep_alive(pair[0]), pointer_at(nb::cast<uintptr_t>(pair[1]))};
  } catch (const nb::python_error& error) {
    // Each library has its own exception for a full GPU.
    if (!error.matches(PyExc_MemoryError) && !error.matches(PyExc_RuntimeError)) throw;
    return nullptr;
  }
}

void run_under(const ReleasedGil& released, const GpuContext* gpu, detail::FunctionRef<void()> work) {
  using Clock = std::chrono::steady_clock;
  // Taking the GIL may mean waiting for another thread, so it is done rarely.
  constexpr auto kInterval = std::chrono::milliseconds(50);
  Clock::time_point due;
  const auto check_signals = [&] {
    const Clock::time_point now = Clock::now();
    if (due == Clock::time_point()) due = now + kInterval;
    if (now < due) return;
    released.with_gil([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
    due = Clock::now() + kInterval;
  };
  const detail::InterruptScope interruptible(check_signals);
  if (gpu == nullptr) return work();
  const auto allocate = [&](int64_t bytes) {
    std::shared_ptr<void> loan;
    released.with_gil([&] { loan = borrow_bytes(*gpu, bytes); });
    return loan;
  };
  std::optional<detail::MemoryLender> lender;
  if (gpu->allocate) lender.emplace(gpu->stream, allocate, gpu->frees_in_stream_order);
  const StreamScope scope(gpu->stream);
  work();
}

/// Fills `results`, and `objects` with the same as Python's unless there is an `out`.
void compute_into(const GpuContext* gpu, bool has_out, std::span<Array> results,
                  std::span<nb::object> objects, detail::FunctionRef<void()> work) {
  {
    const ReleasedGil released;
    size_t allocated = 0;
    const auto allocate = [&](const Shape& shape, DType dtype) {
      uintptr_t address = 0;
      released.with_gil([&] {
        const nb::object pair = (*gpu->allocate)(shape, dtype_name(dtype));
        objects[allocated++] = pair[0];
        address = nb::cast<uintptr_t>(pair[1]);
      });
      return Array::wrap(pointer_at(address), shape, dtype, gpu->stream.device());
    };
    std::optional<detail::ResultAllocator> allocator;
    if (gpu != nullptr && gpu->allocate && !has_out) allocator.emplace(allocate, results.size());
    run_under(released, gpu, work);
  }
  for (size_t k = 0; !has_out && k < results.size(); ++k) {
    if (objects[k].is_valid()) continue;
    const bool is_on_stream = gpu != nullptr && results[k].device() == gpu->stream.device();
    objects[k] = is_on_stream ? nb::cast(GpuBuffer{results[k], gpu->stream}) : lend(results[k]);
  }
}

/// Kernels read whole elements, so those at an odd address are first copied as bytes.
Array aligned_copy(void* data, const Shape& shape, Shape strides, DType dtype, const Device& home) {
  Shape byte_shape = shape;
  byte_shape.push_back(itemsize(dtype));
  for (int64_t& stride : strides) stride *= itemsize(dtype);
  strides.push_back(1);
  Array aligned = Array::empty(shape, dtype, home);
  copy(Array::wrap(aligned.raw_data(), byte_shape, DType::uint8, home),
       Array::wrap(data, byte_shape, DType::uint8, home, std::move(strides)));
  return aligned;
}

/// Has the stream with the protocol's `number` wait for the work so far on `earlier`.
void precede(const Stream& earlier, uintptr_t number) {
  const Stream later = Stream::wrap(earlier.device(), stream_handle(number));
  if (later.native_handle() == earlier.native_handle()) return;
  if (detail::Queue::of(earlier).is_capturing() || detail::Queue::of(later).is_capturing()) {
    throw Unsupported(
        "a CUDA graph cannot hold a call on the arrays of two libraries; convert them before the capture");
  }
  later.wait_for(earlier);
}

}  // namespace

Array borrow(const Borrowed& array) {
  Shape shape(array.ndim());
  Shape strides(array.ndim());
  for (size_t axis = 0; axis < array.ndim(); ++axis) {
    shape[axis] = static_cast<int64_t>(array.shape(axis));
    strides[axis] = array.stride(axis);
  }
  void* data = const_cast<void*>(array.data());
  const DType dtype = from_dlpack(array.dtype());
  const Device home = home_of(array);
  if (reinterpret_cast<uintptr_t>(data) % detail::alignment_on(home, dtype) != 0)
    return aligned_copy(data, shape, std::move(strides), dtype, home);
  return Array::wrap(data, std::move(shape), dtype, home, std::move(strides));
}

nb::object lend(const Array& array) {
  if (array.device().is_gpu()) return nb::cast(GpuBuffer{array, Stream::current(array.device())});
  nb::object exported = export_as<nb::numpy>(array);
  // These arrive as `long long`, which NumPy holds apart from its own int64.
  const bool renamed = array.dtype() == DType::int64 || array.dtype() == DType::uint64;
  return renamed ? exported.attr("view")(dtype_name(array.dtype())) : exported;
}

void run_released(const GpuContext* gpu, detail::FunctionRef<void()> work) {
  run_under(ReleasedGil(), gpu, work);
}

nb::object compute(const GpuContext* gpu, const std::optional<Borrowed>& out,
                   detail::FunctionRef<Array()> work) {
  Array result;
  nb::object object;
  compute_into(gpu, out.has_value(), {&result, 1}, {&object, 1}, [&] { result = work(); });
  return out ? nb::none() : object;
}

nb::object compute_several(const GpuContext* gpu, bool has_out, int count,
                           detail::FunctionRef<void(std::span<Array>)> work) {
  std::vector<Array> results(count);
  std::vector<nb::object> objects(count);
  compute_into(gpu, has_out, results, objects, [&] { work(results); });
  return has_out ? nb::none() : nb::cast(objects);
}

void bind_exchange(nb::module_& module) {
  nb::class_<GpuContext>(module, "GpuContext")
      .def(
          "__init__",
          [](GpuContext* self, int index, uintptr_t stream, nb::object stream_owner,
             std::optional<nb::callable> allocate, bool frees_in_stream_order) {
            new (self) GpuContext{Stream::wrap(gpu_numbered(kGpuTypes[0], index), stream_handle(stream),
                                               keep_alive(std::move(stream_owner))),
                                  std::move(allocate), frees_in_stream_order};
          },
          "index"_a, "stream"_a, "stream_owner"_a.none(), "allocate"_a.none(), "frees_in_stream_order"_a)
      .def(
          "precede", [](const GpuContext& gpu, uintptr_t stream) { precede(gpu.stream, stream); }, "stream"_a)
      .def("synchronize",
           [](const GpuContext& gpu) { run_released(nullptr, [&] { gpu.stream.synchronize(); }); });

  nb::class_<GpuBuffer>(module, "GpuBuffer")
      .def_prop_ro("shape", [](const GpuBuffer& buffer) { return buffer.array.shape(); })
      .def_prop_ro("dtype", [](const GpuBuffer& buffer) { return dtype_name(buffer.array.dtype()); })
      .def_prop_ro("index", [](const GpuBuffer& buffer) { return buffer.array.device().index(); })
      .def_prop_ro("device", [](const GpuBuffer& buffer) { return buffer.array.device().name(); })
      .def(
          "slice",
          [](const GpuBuffer& buffer, int64_t begin, int64_t end) {
            return GpuBuffer{buffer.array.slice(begin, end), buffer.stream};
          },
          "begin"_a, "end"_a)
      .def("exporter", [](const GpuBuffer& buffer) { return export_as<nb::array_api>(buffer.array); })
      .def(
          "make_ready",
          [](const GpuBuffer& buffer, uintptr_t stream) {
            detail::Queue& writer = detail::Queue::of(buffer.stream);
            if (!writer.is_borrowed()) return precede(buffer.stream, stream);
            writer.hand_over(detail::Queue::of(Stream::wrap(buffer.array.device(), stream_handle(stream))));
          },
          "stream"_a);

  module.def(
      "copy_to",
      [](const Borrowed& array, std::string_view device) {
        return compute(nullptr, {}, [&] {
          const Array source = borrow(array);
          Array result = Array::empty(source.shape(), source.dtype(), device);
          copy(result, source);
          return result;
        });
      },
      "array"_a.noconvert(), "device"_a);

  module.def(
      "digest",
      [](const GpuContext* gpu, const Borrowed& array) {
        std::string digits;
        run_released(gpu, [&] { digits = digest(borrow(array)); });
        return digits;
      },
      "gpu"_a.none(), "array"_a.noconvert());
}

}  // namespace isokern::python
