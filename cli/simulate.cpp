#include "isokern/events/simulator.hpp"
#include "isokern/events/writer.hpp"
#include "recording.hpp"
#include "units.hpp"

namespace isokern::cli {
namespace {

events::FilmOptions film_options(const SimulateArguments& arguments) {
  events::FilmOptions options{.fps = arguments.fps, .time_unit = arguments.time_unit};
  if (arguments.times) options.times_us = events::read_frame_times(*arguments.times, arguments.time_unit);
  return options;
}

events::SimulatorOptions options_for(const SimulateArguments& arguments) {
  events::SimulatorOptions options =
      arguments.ideal ? events::SimulatorOptions::ideal() : events::SimulatorOptions();
  const auto take = []<class T>(T& option, const auto& given) {
    if (given) option = static_cast<T>(*given);
  };
  take(options.pos, arguments.pos);
  take(options.neg, arguments.neg);
  take(options.sigma, arguments.sigma);
  take(options.refractory_us, parse_optional_duration(arguments.refractory));
  take(options.cutoff_hz, arguments.cutoff);
  take(options.leak_hz, arguments.leak);
  take(options.shot_hz, arguments.shot);
  if (arguments.steps) options.steps = arguments.steps;
  take(options.max_steps, arguments.max_steps);
  take(options.seed, arguments.seed);
  options.white = arguments.white;
  options.gamma = arguments.gamma;
  return options;
}

}  // namespace

int run_events_simulate(const SimulateArguments& arguments) {
  check_event_output(arguments.output);
  events::Film film(arguments.frames, film_options(arguments));
  std::optional<events::Writer> writer;
  int64_t count = 0;
  Progress progress("simulating");
  events::simulate(film, options_for(arguments), [&](const events::Events& events) {
    progress.show(film.progress());
    if (!writer) writer.emplace(arguments.output, events.sensor());
    writer->write(events);
    count += events.size();
  });
  writer.value().commit();
  progress.clear();
  report_events_written(arguments.output, count, true);
  return 0;
}

}  // namespace isokern::cli
