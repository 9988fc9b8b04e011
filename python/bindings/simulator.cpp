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

/// Leaves the option as it is for None.
void take_real(float& option, nb::handle value) {
  if (!value.is_none()) option = static_cast<float>(real(value));
}

using FrameTimes = std::vector<int64_t>;

FrameTimes given_frame_times(Given times, Given time_unit) {
  Call call;
  const Array when = call.read(times);
  const auto unit = detail::parse_time_unit(optional_text(time_unit));
  return call.made(
      [&] { return detail::to_microseconds(when.to(Device()).contiguous(), unit).to_vector<int64_t>(); });
}

/// The events, and the warnings.
std::pair<LentEvents, std::vector<std::string>> simulate_file(const std::filesystem::path& path,
                                                              const std::optional<FrameTimes>& times,
                                                              Given fps, Given time_unit,
                                                              const SimulatorOptions& options) {
  std::vector<std::string> warnings;
  const events::FilmOptions timing{optional_real(fps), times, optional_text(time_unit),
                                   [&](const std::string& warning) { warnings.push_back(warning); }};
  const Events result = Call().made([&] {
    events::Film film(path, timing);
    return events::simulate(film, options);
  });
  return {lend(result, numpy::share), warnings};
}

}  // namespace

void bind_simulator(nb::module_& module) {
  nb::class_<SimulatorOptions>(module, "SimulatorOptions")
      .def("__init__", [](SimulatorOptions* self, Given ideal, Given pos, Given neg, Given sigma,
                          Given refractory_us, Given cutoff_hz, Given leak_hz, Given shot_hz, Given steps,
                          Given max_steps, Given seed, Given device, Given white, Given gamma) {
        SimulatorOptions options = flag(ideal) ? SimulatorOptions::ideal() : SimulatorOptions();
        take_real(options.pos, pos);
        take_real(options.neg, neg);
        take_real(options.sigma, sigma);
        options.refractory_us =
            optional_integer("refractory_us", refractory_us).value_or(options.refractory_us);
        take_real(options.cutoff_hz, cutoff_hz);
        take_real(options.leak_hz, leak_hz);
        take_real(options.shot_hz, shot_hz);
        if (!steps.is_none()) options.steps = integer<int>("steps", steps);
        options.max_steps = integer<int>("max_steps", max_steps);
        options.seed = seed_of(seed);
        options.device = device_named(device);
        options.white = optional_real(white);
        options.gamma = optional_real(gamma);
        new (self) SimulatorOptions(options);
      });

  nb::class_<events::Simulator>(module, "Simulator")
      .def(nb::init<const SimulatorOptions&>())
      .def("process", [](events::Simulator& self, Given frame, Given t_us) {
        Call call;
        const Array pixels = call.read(frame);
        const int64_t time = integer("t_us", t_us);
        return simulated(call, [&] { return self.process(pixels, time); });
      });

  module.def("frame_time", [](int64_t frame, Given fps) { return events::frame_time(frame, real(fps)); });
  module.def("frame_times", given_frame_times);
  module.def("simulate", [](Given frames, const std::optional<FrameTimes>& given, Given fps,
                            const SimulatorOptions& options) {
    Call call;
    const Array stack = call.read(frames);
    FrameTimes times = given.value_or(FrameTimes());
    if (!given && stack.rank() > 0 && stack.size() > 0) {
      const double rate = real(fps);
      for (int64_t frame = 0; frame < stack.shape()[0]; ++frame)
        times.push_back(events::frame_time(frame, rate));
    }
    return simulated(call, [&] { return events::simulate(stack, times, options); });
  });
  module.def("simulate_file", simulate_file);
}

}  // namespace isokern::python
