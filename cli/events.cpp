#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "isokern/events/triggers.hpp"
#include "isokern/events/writer.hpp"
#include "recording.hpp"
#include "units.hpp"

namespace isokern::cli {
namespace {

events::ReadOptions read_options(const RecordingArguments& arguments) {
  return {.format = arguments.format,
          .sensor = arguments.sensor ? std::optional(parse_sensor(*arguments.sensor)) : std::nullopt,
          .stream = arguments.stream,
          .t_start = parse_optional_duration(arguments.t_start),
          .t_end = parse_optional_duration(arguments.t_end),
          .order = arguments.order,
          .time_unit = arguments.time_unit};
}

nlohmann::ordered_json describe(Recording&& recording) {
  const auto [width, height] = recording.sensor();
  int64_t count = 0;
  int64_t on = 0;
  int64_t off_sensor = 0;
  nlohmann::ordered_json first;
  nlohmann::ordered_json last;
  while (const auto chunk = recording.next()) {
    const auto* x = chunk->x().data<uint16_t>();
    const auto* y = chunk->y().data<uint16_t>();
    const auto* p = chunk->p().data<int8_t>();
    for (int64_t i = 0; i < chunk->size(); ++i) {
      on += p[i];
      off_sensor += x[i] >= width || y[i] >= height ? 1 : 0;
    }
    if (count == 0) first = chunk->t().data<int64_t>()[0];
    last = chunk->t().data<int64_t>()[chunk->size() - 1];
    count += chunk->size();
  }
  return {{"format", recording.reader().format()},
          {"events", count},
          {"on", on},
          {"width", width},
          {"height", height},
          {"size_inferred", recording.reader().sensor_is_inferred()},
          {"off_sensor", off_sensor},
          {"t_first", first},
          {"t_last", last}};
}

}  // namespace

void check_event_output(const std::string& path) {
  output_format(path, {".h5", ".hdf5", ".npy", ".npz", ".csv", ".raw"});
}

events::Reader reader_of(const RecordingArguments& arguments) {
  return events::Reader(arguments.file, read_options(arguments));
}

int run_events_info(const RecordingArguments& arguments, bool json) {
  const nlohmann::ordered_json info = describe(Recording(reader_of(arguments)));
  if (json) {
    fmt::print("{}\n", info.dump(2));
    return 0;
  }
  const auto number = [&](const char* key) { return info.at(key).get<int64_t>(); };
  fmt::print("format   {}\n", info.at("format").get<std::string>());
  fmt::print("sensor   {}x{}{}\n", number("width"), number("height"),
             info.at("size_inferred") == true ? " (inferred from the events)" : "");
  fmt::print("events   {} ({} ON, {} OFF)\n", number("events"), number("on"),
             number("events") - number("on"));
  if (number("off_sensor") > 0) fmt::print("         {} are off the sensor\n", number("off_sensor"));
  if (number("events") > 0) {
    fmt::print("time     {} to {} us ({} ms)\n", number("t_first"), number("t_last"),
               static_cast<double>(static_cast<long double>(number("t_last")) - number("t_first")) / 1000);
  }
  return 0;
}

int run_events_triggers(const RecordingArguments& arguments) {
  const std::vector<events::Trigger> triggers =
      events::read_triggers(arguments.file, read_options(arguments));
  fmt::print("t,id,p\n");
  for (const auto& [t, channel, is_rising] : triggers) fmt::print("{},{},{:d}\n", t, channel, is_rising);
  return 0;
}

int run_events_convert(const RecordingArguments& arguments, const EventFilterArguments& filters,
                       const std::string& output) {
  check_event_output(output);
  int64_t count = 0;
  {
    Recording recording(filtered(reader_of(arguments), filters));
    events::Writer writer(output, recording.sensor());
    while (const auto chunk = recording.next()) {
      writer.write(*chunk);
      count += chunk->size();
    }
    writer.commit();
  }
  report_events_written(output, count, false);
  return 0;
}

}  // namespace isokern::cli
