#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "isokern/events/picture.hpp"
#include "isokern/events/reader.hpp"
#include "isokern/events/representations.hpp"
#include "isokern/npy.hpp"
#include "terminal.hpp"
#include "units.hpp"

namespace isokern::cli {
namespace {

/// A recording that shows how far it has been read.
class Recording final : public events::Source {
 public:
  explicit Recording(const RecordingArguments& arguments)
      : reader_(arguments.file, {.format = arguments.format,
                                 .sensor = arguments.sensor ? std::optional(parse_sensor(*arguments.sensor))
                                                            : std::nullopt}) {}

  const events::Reader& reader() const { return reader_; }
  events::Sensor sensor() const override { return reader_.sensor(); }
  void rewind() override { reader_.rewind(); }
  std::optional<events::Events> next() override {
    progress_.show(reader_.progress());
    return reader_.next();
  }

 private:
  events::Reader reader_;
  Progress progress_{"reading"};
};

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
    const auto* p = chunk->p().data<uint8_t>();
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

enum class Kind : uint8_t { count, polarity, voxel };

void refuse_if(bool given, std::string_view option, std::string_view where) {
  if (given) throw InvalidArgument(fmt::format("{} applies only to {}; leave it out", option, where));
}

Array render(Kind kind, const RenderArguments& arguments) {
  const auto out_of_range = events::parse_out_of_range(arguments.out_of_range);
  if (kind != Kind::voxel) {
    refuse_if(arguments.bins.has_value(), "--bins", "voxel");
    refuse_if(arguments.window.has_value(), "--window", "voxel");
    refuse_if(arguments.convention.has_value(), "--convention", "voxel");
    const events::CountOptions options{.normalize = arguments.normalize, .out_of_range = out_of_range};
    Recording recording(arguments.recording);
    return kind == Kind::count ? events::count(recording, options) : events::polarity(recording, options);
  }
  events::VoxelOptions options{.bins = arguments.bins, .out_of_range = out_of_range};
  if (arguments.convention) options.convention = events::parse_convention(*arguments.convention);
  if (arguments.window) options.window_us = parse_duration(*arguments.window);
  refuse_if(arguments.normalize, "--normalize", "count and polarity");
  refuse_if(arguments.window && options.convention != events::Convention::eventcv, "--window",
            "the eventcv convention");
  Recording recording(arguments.recording);
  return events::voxel_grid(recording, options);
}

std::vector<std::string> labels_for(Kind kind, int64_t channels) {
  if (kind == Kind::count) return {"events"};
  if (kind == Kind::polarity) return {"ON events", "OFF events"};
  std::vector<std::string> labels;
  labels.reserve(channels);
  for (int64_t bin = 0; bin < channels; ++bin) labels.push_back(fmt::format("bin {}", bin));
  if (channels > 1) {
    labels.front() += " (oldest)";
    labels.back() += " (newest)";
  }
  return labels;
}

}  // namespace

int run_events_info(const RecordingArguments& arguments, bool json) {
  const nlohmann::ordered_json info = describe(Recording(arguments));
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
               static_cast<double>(number("t_last") - number("t_first")) / 1000);
  }
  return 0;
}

int run_events_render(const RenderArguments& arguments) {
  constexpr std::array<std::string_view, 3> kKinds = {"count", "polarity", "voxel"};
  const auto kind = detail::parse_choice<Kind>("representation", arguments.kind, kKinds);
  const std::string format = output_format(arguments.output, {".npy", ".png"});
  const Array result = render(kind, arguments);
  if (format == ".png") {
    events::write_png(arguments.output, result, {.labels = labels_for(kind, result.shape()[0])});
  } else {
    save_npy(arguments.output, result);
  }
  report_written(arguments.output, result.shape(), result.dtype());
  return 0;
}

}  // namespace isokern::cli
