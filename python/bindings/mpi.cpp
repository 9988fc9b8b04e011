#include "isokern/error.hpp"
#include "mpi/call.hpp"
#include "ranks.hpp"
#include "samples.hpp"

namespace isokern::python {
namespace {

using namespace nb::literals;
namespace distributed = detail::distributed;

std::exception_ptr error_of(std::string_view kind, const std::string& message) {
  if (kind == "DeviceUnavailable") return std::make_exception_ptr(DeviceUnavailable(message));
  if (kind == "Unsupported") return std::make_exception_ptr(Unsupported(message));
  if (kind == "MemoryError") return std::make_exception_ptr(OutOfMemory(message));
  if (kind == "BackendError") return std::make_exception_ptr(BackendError(message));
  return std::make_exception_ptr(InvalidArgument(message));
}

}  // namespace

void bind_mpi(nb::module_& module) {
  nb::class_<PythonRanks>(module, "Ranks")
      .def(nb::init<nb::object>(), "comm"_a)
      .def_prop_ro("has_begun", &PythonRanks::has_begun)
      .def(
          "abandon",
          [](const PythonRanks& self, std::string_view kind, const std::string& message) {
            distributed::abandon(self, error_of(kind, message));
          },
          "kind"_a, "message"_a)
      .def(
          "scan",
          [](const PythonRanks& self, const GpuContext* gpu, const Borrowed& part, const Optional& segments,
             const Optional& out, std::string_view op, bool exclusive, const Number& initial, Name dtype,
             Name device) {
            return compute(gpu, out, [&] {
              return distributed::scan(self, borrow(part),
                                       {parse_op(op), exclusive, borrow(segments), scalar_of(initial), -1,
                                        dtype_named(dtype), device_named(device), borrow(out)});
            });
          },
          "gpu"_a.none(), "part"_a.noconvert(), "segments"_a.noconvert().none(), "out"_a.noconvert().none(),
          "op"_a, "exclusive"_a, "initial"_a.none(), "dtype"_a.none(), "device"_a.none())
      .def(
          "sum",
          [](const PythonRanks& self, const GpuContext* gpu, const Borrowed& part, const Optional& out,
             bool exact, Name dtype, Name device) {
            return compute(gpu, out, [&] {
              return distributed::sum(self, borrow(part),
                                      {{}, exact, dtype_named(dtype), device_named(device), borrow(out)});
            });
          },
          "gpu"_a.none(), "part"_a.noconvert(), "out"_a.noconvert().none(), "exact"_a, "dtype"_a.none(),
          "device"_a.none())
      .def(
          "convolve",
          [](const PythonRanks& self, const GpuContext* gpu, const Borrowed& part, const Borrowed& taps,
             const Optional& out, const Timing& of_part, const Timing& of_taps, std::string_view mode,
             std::string_view method, std::optional<int> axis, Name device) {
            return compute(gpu, out, [&] {
              return distributed::convolve(self, borrow(part, of_part), borrow(taps, of_taps),
                                           {dsp::parse_mode(mode), dsp::parse_method(method), axis,
                                            device_named(device), borrow(out)});
            });
          },
          "gpu"_a.none(), "part"_a.noconvert(), "taps"_a.noconvert(), "out"_a.noconvert().none(), "of_part"_a,
          "of_taps"_a, "mode"_a, "method"_a, "axis"_a.none(), "device"_a.none())
      .def(
          "log_likelihood",
          [](const PythonRanks& self, const copula::Vine& vine, const GpuContext* gpu, const Borrowed& part,
             const Optional& out, double clip_eps, Name device) {
            return compute(gpu, out, [&] {
              return distributed::log_likelihood(self, vine, borrow(part),
                                                 {clip_eps, device_named(device), borrow(out)});
            });
          },
          "vine"_a, "gpu"_a.none(), "part"_a.noconvert(), "out"_a.noconvert().none(), "clip_eps"_a,
          "device"_a.none())
      .def(
          "sample",
          [](const PythonRanks& self, const copula::Vine& vine, const GpuContext* gpu, const Optional& out,
             int64_t count, uint64_t seed, int64_t start, double clip_eps, Name device) {
            return compute(gpu, out, [&] {
              return distributed::sample(self, vine, count,
                                         {seed, start, clip_eps, device_named(device), borrow(out)});
            });
          },
          "vine"_a, "gpu"_a.none(), "out"_a.noconvert().none(), "count"_a, "seed"_a, "start"_a, "clip_eps"_a,
          "device"_a.none());
}

}  // namespace isokern::python
