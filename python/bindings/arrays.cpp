#include "bindings.hpp"
#include "isokern/partial_moments.hpp"
#include "ops/arrays/front.hpp"
#include "ops/arrays/plans.hpp"
#include "ops/arrays/running_access.hpp"

namespace isokern::python {
namespace {

nb::object run_scan(Given x, Given op, Given exclusive, Given segments, Given initial, Given axis,
                    Given dtype, Given device, Given out) {
  Call call;
  const Array input = call.read(x);
  ScanOptions options{.op = parse_op(text(op)),
                      .exclusive = flag(exclusive),
                      .segments = call.read_optional(segments),
                      .initial = initial_of(initial),
                      .axis = integer<int>("axis", axis),
                      .dtype = dtype_named(dtype),
                      .device = device_named(device),
                      .out = call.write(out)};
  call.keep_gil_if_brief(input.size(), options.device);
  return call.perform([&](const auto&...) { scan(input, options); },
                      detail::ScanPlan(detail::spec_of(input), options), input, options);
}

nb::object run_reduce(Given x, Given op, Given axis, Given dtype, Given keepdims, Given exact, Given device,
                      Given out) {
  Call call;
  const Array input = call.read(x);
  const Op which = parse_op(text(op));
  ReduceOptions options{.axis = axes_of(axis),
                        .exact = flag(exact),
                        .dtype = dtype_named(dtype),
                        .device = device_named(device),
                        .out = call.write(out),
                        .keepdims = flag(keepdims)};
  // An empty input may have a result of any size.
  if (input.size() > 0) call.keep_gil_if_brief(input.size(), options.device);
  return call.perform([&](const auto&...) { reduce(input, which, options); },
                      detail::ReducePlan(detail::spec_of(input), which, options), input, options);
}

nb::object scan_chunk(RunningScan& self, Given chunk, Given segments, Given out) {
  Call call;
  const Array input = call.read(chunk);
  const std::optional<Array> heads = call.read_optional(segments);
  const RunningScanOptions& options = detail::RunningAccess::options_of(self);
  // The plan would blame the dtype that the earlier chunks settled. process() makes the other checks.
  detail::expect_same_dtype("scan", detail::RunningAccess::chunk_dtype_of(self), input.dtype());
  const detail::ScanPlan plan({{input.size()}, input.dtype()},
                              {.op = options.op, .dtype = options.dtype, .out = call.write(out)});
  return call.fill(plan.result, [&](const Array& output) { self.process(input, {heads, output}); });
}

template <class Partial>
nb::class_<Partial> bind_partial_of_array(nb::module_& module, const char* name) {
  return bind_partial<Partial>(module, name).def_static("of", [](Given x, Given device) {
    Call call;
    const Array part = call.read(x);
    const std::optional<Device> named = device_named(device);
    return call.made([&] { return Partial(part, named); });
  });
}

void bind_running(nb::module_& module) {
  nb::class_<RunningScan>(module, "RunningScan")
      .def("__init__",
           [](RunningScan* self, Given op, Given exclusive, Given initial, Given dtype, Given device) {
             new (self) RunningScan({parse_op(text(op)), flag(exclusive), initial_of(initial),
                                     dtype_named(dtype), device_named(device)});
           })
      .def("process", scan_chunk)
      .def("copy", [](const RunningScan& self) { return self; })
      .def_prop_ro("count", &RunningScan::count);

  nb::class_<RunningReduce>(module, "RunningReduce")
      .def("__init__",
           [](RunningReduce* self, Given op, Given exact, Given dtype, Given device) {
             new (self)
                 RunningReduce({parse_op(text(op)), flag(exact), dtype_named(dtype), device_named(device)});
           })
      .def("add",
           [](RunningReduce& self, Given chunk) {
             Call call;
             const Array input = call.read(chunk);
             call.run([&] { self.add(input); });
           })
      .def("result", [](const RunningReduce& self) { return Call().compute([&] { return self.result(); }); })
      .def("copy", [](const RunningReduce& self) { return self; })
      .def_prop_ro("count", &RunningReduce::count);
}

}  // namespace

void bind_arrays(nb::module_& module) {
  module.def("scan", run_scan);
  module.def("reduce", run_reduce);
  module.def("digest", [](Given x) {
    Call call;
    const Array input = call.read(x);
    return call.made([&] { return digest(input); });
  });

  bind_running(module);
  bind_partial_of_array<PartialSum>(module, "PartialSum");
  bind_partial_of_array<PartialMean>(module, "PartialMean");
  bind_partial_of_array<PartialVar>(module, "PartialVar")
      .def("variance", [](const PartialVar& self, Given ddof) {
        const double less = real(ddof);
        return Call().compute([&] { return self.result(less); });
      });
}

}  // namespace isokern::python
