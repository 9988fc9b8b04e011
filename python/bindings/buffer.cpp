#include "buffer.hpp"

#include "bindings.hpp"
#include "core/backend.hpp"
#include "dlpack.hpp"
#include "isokern/error.hpp"

namespace isokern::python {
namespace {

void make_ready(const Buffer& buffer, uintptr_t stream) {
  detail::Queue& writer = detail::Queue::of(buffer.stream);
  if (!writer.is_borrowed()) return precede(buffer.stream, stream);
  writer.hand_over(detail::Queue::of(Stream::wrap(buffer.array.device(), stream_handle(stream))));
}

Buffer copy_to(Given array, std::string_view device) {
  Call call;
  const Array source = call.read(array);
  return call.buffer_of(call.made([&] {
    Array result = Array::empty(source.shape(), source.dtype(), device);
    copy(result, source);
    return result;
  }));
}

}  // namespace

void precede(const Stream& earlier, uintptr_t number) {
  const Stream later = Stream::wrap(earlier.device(), stream_handle(number));
  if (later.native_handle() == earlier.native_handle()) return;
  if (detail::Queue::of(earlier).is_capturing() || detail::Queue::of(later).is_capturing()) {
    throw Unsupported(
        "a CUDA graph cannot hold a call on the arrays of two libraries; convert them before the capture");
  }
  later.wait_for(earlier);
}

void bind_buffers(nb::module_& module) {
  nb::class_<Buffer>(module, "Buffer")
      .def_prop_ro("shape", [](const Buffer& buffer) { return buffer.array.shape(); })
      .def_prop_ro("dtype", [](const Buffer& buffer) { return dtype_name(buffer.array.dtype()); })
      .def_prop_ro("device", [](const Buffer& buffer) { return buffer.array.device().name(); })
      .def_prop_ro("cuda_index", [](const Buffer& buffer) { return cuda_index(buffer.array.device()); })
      .def("slice", [](const Buffer& buffer, int64_t begin,
                       int64_t end) { return Buffer{buffer.array.slice(begin, end), buffer.stream}; })
      .def("numpy", [](const Buffer& buffer) { return numpy::share(buffer.array.to(Device())); })
      .def("exporter", [](const Buffer& buffer) { return exporter_of(buffer.array); })
      .def("make_ready", make_ready);
  module.def("copy_to", copy_to);
}

}  // namespace isokern::python
