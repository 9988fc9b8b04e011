#include "bindings.hpp"
#include "isokern/reduce.hpp"

namespace isokern::python {
namespace {

using namespace nb::literals;

void bind_running(nb::module_& module) {
  nb::class_<RunningScan>(module, "RunningScan")
      .def(
          "__init__",
          [](RunningScan* self, std::string_view op, bool exclusive, const Number& initial, Name dtype,
             Name device) {
            new (self) RunningScan(
                {parse_op(op), exclusive, scalar_of(initial), dtype_named(dtype), device_named(device)});
          },
          "op"_a, "exclusive"_a, "initial"_a.none(), "dtype"_a.none(), "device"_a.none())
      .def(
          "process",
          [](RunningScan& self, const GpuContext* gpu, const Borrowed& chunk,
             const std::optional<Borrowed>& segments, const std::optional<Borrowed>& out) {
            return compute(gpu, out,
                           [&] { return self.process(borrow(chunk), {borrow(segments), borrow(out)}); });
          },
          "gpu"_a.none(), "chunk"_a.noconvert(), "segments"_a.noconvert().none(), "out"_a.noconvert().none())
      .def("copy", [](const RunningScan& self) { return self; })
      .def_prop_ro("count", &RunningScan::count);

  nb::class_<RunningReduce>(module, "RunningReduce")
      .def(
          "__init__",
          [](RunningReduce* self, std::string_view op, bool exact, Name dtype, Name device) {
            new (self) RunningReduce({parse_op(op), exact, dtype_named(dtype), device_named(device)});
          },
          "op"_a, "exact"_a, "dtype"_a.none(), "device"_a.none())
      .def(
          "add",
          [](RunningReduce& self, const GpuContext* gpu, const Borrowed& chunk) {
            run_released(gpu, [&] { self.add(borrow(chunk)); });
          },
          "gpu"_a.none(), "chunk"_a.noconvert())
      .def("result",
           [](const RunningReduce& self) { return compute(nullptr, {}, [&] { return self.result(); }); })
      .def("copy", [](const RunningReduce& self) { return self; })
      .def_prop_ro("count", &RunningReduce::count);
}

}  // namespace

void bind_arrays(nb::module_& module) {
  module.def(
      "scan",
      [](const GpuContext* gpu, const Borrowed& input, const std::optional<Borrowed>& segments,
         const std::optional<Borrowed>& out, std::string_view op, bool exclusive, const Number& initial,
         int axis, Name dtype, Name device) {
        return compute(gpu, out, [&] {
          return scan(borrow(input), {parse_op(op), exclusive, borrow(segments), scalar_of(initial), axis,
                                      dtype_named(dtype), device_named(device), borrow(out)});
        });
      },
      "gpu"_a.none(), "input"_a.noconvert(), "segments"_a.noconvert().none(), "out"_a.noconvert().none(),
      "op"_a, "exclusive"_a, "initial"_a.none(), "axis"_a, "dtype"_a.none(), "device"_a.none());

  module.def(
      "reduce",
      [](const GpuContext* gpu, const Borrowed& input, const std::optional<Borrowed>& out,
         std::string_view op, const std::optional<Shape>& axis, bool keepdims, bool exact, Name dtype,
         Name device) {
        return compute(gpu, out, [&] {
          return reduce(borrow(input), parse_op(op),
                        {axis ? Axes(*axis) : Axes(), exact, dtype_named(dtype), device_named(device),
                         borrow(out), keepdims});
        });
      },
      "gpu"_a.none(), "input"_a.noconvert(), "out"_a.noconvert().none(), "op"_a, "axis"_a.none(),
      "keepdims"_a, "exact"_a, "dtype"_a.none(), "device"_a.none());

  bind_running(module);
  bind_partial<PartialSum>(module, "PartialSum")
      .def_static(
          "of",
          [](const GpuContext* gpu, const Borrowed& part, Name device) {
            return made_released(gpu, [&] { return PartialSum(borrow(part), device_named(device)); });
          },
          "gpu"_a.none(), "part"_a.noconvert(), "device"_a.none());
}

}  // namespace isokern::python
