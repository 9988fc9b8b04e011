#include <nanobind/stl/map.h>

#include "isokern/error.hpp"
#include "mpi/call.hpp"
#include "ranks.hpp"
#include "samples.hpp"

namespace isokern::python {
namespace {

namespace distributed = detail::distributed;

std::exception_ptr error_of(std::string_view kind, const std::string& message) {
  if (kind == "DeviceUnavailable") return std::make_exception_ptr(DeviceUnavailable(message));
  if (kind == "Unsupported") return std::make_exception_ptr(Unsupported(message));
  if (kind == "MemoryError") return std::make_exception_ptr(OutOfMemory(message));
  if (kind == "BackendError") return std::make_exception_ptr(BackendError(message));
  return std::make_exception_ptr(InvalidArgument(message));
}

nb::object scan_parts(const PythonRanks& ranks, Given part, Given op, Given exclusive, Given segments,
                      Given initial, Given dtype, Given device, Given out) {
  Call call;
  const Array input = call.read(part);
  const ScanOptions options{.op = parse_op(text(op)),
                            .exclusive = flag(exclusive),
                            .segments = call.read_optional(segments),
                            .initial = initial_of(initial),
                            .dtype = dtype_named(dtype),
                            .device = device_named(device),
                            .out = call.write(out)};
  return call.compute([&] { return distributed::scan(ranks, input, options); });
}

nb::object sum_parts(const PythonRanks& ranks, Given part, Given dtype, Given exact, Given device,
                     Given out) {
  Call call;
  const Array input = call.read(part);
  const ReduceOptions options{.exact = flag(exact),
                              .dtype = dtype_named(dtype),
                              .device = device_named(device),
                              .out = call.write(out)};
  return call.compute([&] { return distributed::sum(ranks, input, options); });
}

template <auto kMoment>
nb::object moment_of_parts(const PythonRanks& ranks, Given part, Given dtype, Given ddof, Given device,
                           Given out) {
  Call call;
  const Array input = call.read(part);
  const StatisticOptions options{.dtype = dtype_named(dtype),
                                 .ddof = real(ddof),
                                 .device = device_named(device),
                                 .out = call.write(out)};
  return call.compute([&] { return kMoment(ranks, input, options); });
}

nb::object convolve_parts(const PythonRanks& ranks, Given part, const Timing& of_part, Given h,
                          const Timing& of_h, Given mode, Given method, Given axis, Given device, Given out) {
  Call call;
  const dsp::Samples signal = read_samples(call, part, of_part);
  const dsp::Samples taps = read_samples(call, h, of_h);
  const dsp::ConvolveOptions options = convolve_options(call, mode, method, axis, device, out);
  return call.compute([&] { return distributed::convolve(ranks, signal, taps, options); });
}

nb::object log_likelihood_of_parts(const PythonRanks& ranks, const copula::Vine& vine, Given part,
                                   Given clip_eps, Given device, Given out) {
  Call call;
  const Array table = call.read(part);
  const copula::VineOptions options{real(clip_eps), device_named(device), call.write(out)};
  return call.compute([&] { return distributed::log_likelihood(ranks, vine, table, options); });
}

nb::object sample_part(const PythonRanks& ranks, const copula::Vine& vine, Given n, Given seed, Given start,
                       const std::map<int, double>& given, Given qmc, Given clip_eps, Given device,
                       Given out) {
  Call call;
  const int64_t count = integer("n", n);
  const copula::SampleOptions options{
      seed_of(seed), integer("start", start), real(clip_eps), device_named(device), call.write(out), given,
      flag(qmc)};
  return call.compute([&] { return distributed::sample(ranks, vine, count, options); });
}

}  // namespace

void bind_mpi(nb::module_& module) {
  nb::class_<PythonRanks>(module, "Ranks")
      .def(nb::init<nb::object>())
      .def_prop_ro("has_begun", &PythonRanks::has_begun)
      .def("abandon", [](const PythonRanks& self, std::string_view kind,
                         const std::string& message) { distributed::abandon(self, error_of(kind, message)); })
      .def("scan", scan_parts)
      .def("sum", sum_parts)
      .def("mean", moment_of_parts<distributed::mean>)
      .def("var", moment_of_parts<distributed::var>)
      .def("convolve", convolve_parts)
      .def("log_likelihood", log_likelihood_of_parts)
      .def("sample", sample_part);
}

}  // namespace isokern::python
