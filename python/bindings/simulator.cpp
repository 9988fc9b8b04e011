#include "isokern/events/simulator.hpp"

#include "core/no_events.hpp"
#include "event_streams.hpp"
#include "io/events/table.hpp"
#include "ops/output.hpp"

namespace isokern::python {
namespace {

using namespace nb::literals;
using events::Events;
using events::SimulatorOptions;

template <class Work>
Events simulated(const GpuContext* gpu, const Work& work) {
  Events result = detail::no_events({1, 1});
  run_released(gpu, [&] {
    result = work();
    // The next frame may come on another stream.
    fence(result.device());
  });
  return result;
}

/// A column as an array from the caller's allocator.
nb::object column_of(const Events& events, const GpuContext* gpu, size_t index) {
  const Array column = std::array{events.t(), events.x(), events.y(), events.p()}.at(index);
  if (gpu == nullptr) return lend(column);
  return compute(gpu, {}, [&] {
    Array result = detail::ResultAllocator::new_result(column.shape(), column.dtype(), column.device());
    copy(result, column);
    return result;
  });
}

}  // namespace

void bind_simulator(nb::module_& module) {
  nb::class_<Events>(module, "Simulated")
      .def("column", column_of, "gpu"_a.none(), "index"_a)
      .def_prop_ro("sensor",
                   [](const Events& events) { return Size(events.sensor().width, events.sensor().height); });

  nb::class_<SimulatorOptions>(module, "SimulatorOptions")
      .def(
          "__init__",
          [](SimulatorOptions* self, float pos, float neg, float sigma, int64_t refractory_us,
             float cutoff_hz, float leak_hz, float shot_hz, std::optional<int> steps, int max_steps,
             uint64_t seed, std::optional<std::string_view> device, std::optional<double> white) {
            new (self)
                SimulatorOptions{pos,   neg,       sigma, refractory_us,        cutoff_hz, leak_hz, shot_hz,
                                 steps, max_steps, seed,  device_named(device), white};
          },
          "pos"_a, "neg"_a, "sigma"_a, "refractory_us"_a, "cutoff_hz"_a, "leak_hz"_a, "shot_hz"_a,
          "steps"_a.none(), "max_steps"_a, "seed"_a, "device"_a.none(), "white"_a.none());

  nb::class_<events::Simulator>(module, "Simulator")
      .def(nb::init<const SimulatorOptions&>(), "options"_a)
      .def(
          "process",
          [](events::Simulator& self, const GpuContext* gpu, const Borrowed& frame, int64_t t_us) {
            return simulated(gpu, [&] { return self.process(borrow(frame), t_us); });
          },
          "gpu"_a.none(), "frame"_a.noconvert(), "t_us"_a);

  module.def(
      "simulate",
      [](const GpuContext* gpu, const Borrowed& frames, const Borrowed& times,
         const std::optional<std::string>& time_unit, const SimulatorOptions& options) {
        return simulated(gpu, [&] {
          const Array host_times = borrow(times).to(Device()).contiguous();
          return events::simulate(
              borrow(frames),
              detail::to_microseconds(host_times, detail::parse_time_unit(time_unit)).to_vector<int64_t>(),
              options);
        });
      },
      "gpu"_a.none(), "frames"_a.noconvert(), "times"_a.noconvert(), "time_unit"_a.none(), "options"_a);
}

}  // namespace isokern::python
