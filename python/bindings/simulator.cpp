#include "isokern/events/simulator.hpp"

#include "event_streams.hpp"
#include "io/events/table.hpp"

namespace isokern::python {
namespace {

using events::Events;
using events::SimulatorOptions;

LentEvents simulated(Call& call, detail::FunctionRef<Events()> work) {
  const Events result = call.made([&] {
    Events made = work();
    // The next frame may come on another stream.
    fence(made.device());
    return made;
  });
  return lend(result, [&](const Array& column) { return call.compute([&] { return column; }); });
}

float single(nb::handle value) { return static_cast<float>(real(value)); }

}  // namespace

void bind_simulator(nb::module_& module) {
  nb::class_<SimulatorOptions>(module, "SimulatorOptions")
      .def("__init__", [](SimulatorOptions* self, Given pos, Given neg, Given sigma, Given refractory_us,
                          Given cutoff_hz, Given leak_hz, Given shot_hz, Given steps, Given max_steps,
                          Given seed, Given device, Given white) {
        new (self) SimulatorOptions{single(pos),
                                    single(neg),
                                    single(sigma),
                                    integer("refractory_us", refractory_us),
                                    single(cutoff_hz),
                                    single(leak_hz),
                                    single(shot_hz),
                                    optional_integer<int>("steps", steps),
                                    integer<int>("max_steps", max_steps),
                                    seed_of(seed),
                                    device_named(device),
                                    optional_real(white)};
      });

  nb::class_<events::Simulator>(module, "Simulator")
      .def(nb::init<const SimulatorOptions&>())
      .def("process", [](events::Simulator& self, Given frame, Given t_us) {
        Call call;
        const Array pixels = call.read(frame);
        const int64_t time = integer("t_us", t_us);
        return simulated(call, [&] { return self.process(pixels, time); });
      });

  module.def("simulate", [](Given frames, Given times, Given time_unit, const SimulatorOptions& options) {
    Call call;
    const Array stack = call.read(frames);
    const Array when = call.read(times);
    const auto unit = detail::parse_time_unit(optional_text(time_unit));
    return simulated(call, [&] {
      return events::simulate(
          stack, detail::to_microseconds(when.to(Device()).contiguous(), unit).to_vector<int64_t>(), options);
    });
  });
}

}  // namespace isokern::python
