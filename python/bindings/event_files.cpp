#include "event_batches.hpp"
#include "isokern/events/recording.hpp"
#include "isokern/events/sequence.hpp"
#include "isokern/events/triggers.hpp"
#include "isokern/events/writer.hpp"

namespace isokern::python {
namespace {

using Path = std::filesystem::path;
using Text = std::optional<std::string>;

/// The format, sensor, stream, start, end, order and time unit.
using GivenReadOptions = std::tuple<Text, std::optional<Size>, Text, Time, Time, Text, Text>;

events::ReadOptions read_options(const GivenReadOptions& given, std::vector<std::string>& warnings) {
  const auto& [format, sensor, stream, t_start, t_end, order, time_unit] = given;
  return {format,
          sensor ? std::optional(sensor_of(*sensor)) : std::nullopt,
          [&warnings](const std::string& warning) { warnings.push_back(warning); },
          stream,
          t_start,
          t_end,
          order,
          time_unit};
}

/// A recording, or its windows, and the warnings that Python has yet to issue.
class EventInput {
 public:
  EventInput(const Path& path, const GivenReadOptions& options) {
    Call().run([&] { reader_ = std::make_unique<events::Reader>(path, read_options(options, warnings_)); });
  }

  void cut(const events::WindowOptions& options) {
    windows_ = std::make_unique<events::WindowReader>(*reader_, options);
  }

  std::optional<LentEvents> read(bool all) {
    std::optional<events::Events> events;
    Call().run([&] {
      if (!windows_) {
        events = all ? reader_->read_all() : reader_->next();
      } else if (windows_->advance()) {
        events = windows_->read_all();
      }
    });
    return events ? std::optional(lend(*events, numpy::share)) : std::nullopt;
  }

  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  std::vector<std::string> warnings_;
  std::unique_ptr<events::Reader> reader_;
  std::unique_ptr<events::WindowReader> windows_;
};

/// Its warnings all come while it is opened.
struct OpenRecording {
  OpenRecording(const Path& path, const GivenReadOptions& options, const nb::bytes& handover)
      : recording(Call().made([&, bytes = std::string_view(handover.c_str(), handover.size())] {
          return events::Recording(path, read_options(options, warnings), bytes);
        })) {}

  std::vector<std::string> warnings;
  events::Recording recording;
};

/// The events, and the windows' rows and edges.
std::tuple<LentEvents, nb::object, nb::object> read_windows(const OpenRecording& self,
                                                            const events::WindowOptions& options) {
  const events::Batch batch = Call().made([&] { return self.recording.windows(options); });
  return {lend(batch.stream_of(0), numpy::share), lend_pairs(batch.rows()),
          options.count ? nb::none() : lend_pairs(batch.edges())};
}

/// int64 of shape (triggers, 3), and the warnings.
std::pair<nb::object, std::vector<std::string>> read_trigger_table(const Path& path,
                                                                   const GivenReadOptions& options) {
  std::vector<std::string> warnings;
  const auto triggers =
      Call().made([&] { return events::read_triggers(path, read_options(options, warnings)); });
  const Array table = Array::empty({std::ssize(triggers), 3}, DType::int64);
  auto* cell = table.data<int64_t>();
  for (const auto& [t, channel, is_rising] : triggers)
    cell = std::ranges::copy(std::array<int64_t, 3>{t, channel, is_rising ? 1 : 0}, cell).out;
  return {numpy::share(table), warnings};
}

/// With a limit from the caller, the values still tell whether they have signs.
events::PictureOptions picture_options(const Array& values, const std::vector<std::string>& labels, bool rgb,
                                       bool magnitudes, std::optional<double> limit) {
  events::PictureOptions options{labels, rgb, magnitudes};
  if (!limit) return options;
  events::ScaleFinder finder;
  finder.add(values);
  options.scale = {*limit, finder.scale().has_negatives};
  return options;
}

/// Python may keep a traceback's objects for long, so an unfinished file is dropped by a call.
struct Output {
  Output(const Path& path, const Size& sensor) {
    const events::WriteOptions options{[this](const std::string& warning) { warnings.push_back(warning); }};
    Call().run([&] { writer = std::make_unique<events::Writer>(path, sensor_of(sensor), options); });
  }

  std::vector<std::string> warnings;
  std::unique_ptr<events::Writer> writer;
};

}  // namespace

void bind_event_files(nb::module_& module) {
  nb::class_<EventInput>(module, "EventInput")
      .def(nb::init<Path, GivenReadOptions>())
      .def("cut", &EventInput::cut)
      .def("read", &EventInput::read)
      .def("take_warnings", &EventInput::take_warnings);

  nb::class_<OpenRecording>(module, "Recording")
      .def(nb::init<Path, GivenReadOptions, nb::bytes>())
      .def_ro("warnings", &OpenRecording::warnings)
      .def_prop_ro("sensor",
                   [](const OpenRecording& self) {
                     return Size{self.recording.sensor().width, self.recording.sensor().height};
                   })
      .def_prop_ro("size", [](const OpenRecording& self) { return self.recording.size(); })
      .def_prop_ro("t_first", [](const OpenRecording& self) { return self.recording.t_first(); })
      .def_prop_ro("t_last", [](const OpenRecording& self) { return self.recording.t_last(); })
      .def_prop_ro("format", [](const OpenRecording& self) { return self.recording.format(); })
      .def("between",
           [](const OpenRecording& self, Time t_start, Time t_end) {
             return lend(Call().made([&] { return self.recording.between(t_start, t_end); }), numpy::share);
           })
      .def("windows", read_windows)
      .def("handover", [](const OpenRecording& self) {
        const std::string bytes = Call().made([&] { return self.recording.handover(); });
        return nb::bytes(bytes.data(), bytes.size());
      });
  module.def("read_triggers", read_trigger_table);

  nb::class_<Output>(module, "EventOutput")
      .def(nb::init<Path, Size>())
      .def("write",
           [](Output& self, const GivenEvents& stream) {
             Call call;
             const events::Events chunk = read_events(call, stream);
             call.run([&] { self.writer->write(chunk); });
           })
      .def("commit", [](Output& self) { Call().run([&] { self.writer->commit(); }); })
      .def("take_warnings", [](Output& self) { return std::exchange(self.warnings, {}); })
      .def("close", [](Output& self) { self.writer.reset(); });

  module.def("write_png", [](const Path& path, Given representation, const std::vector<std::string>& labels,
                             bool rgb, bool magnitudes, Given limit) {
    Call call;
    const Array channels = call.read(representation);
    const std::optional<double> end = optional_real(limit);
    call.run(
        [&] { events::write_png(path, channels, picture_options(channels, labels, rgb, magnitudes, end)); });
  });
  module.def("write_video", [](const Path& path, Given batch, const std::vector<std::string>& labels,
                               bool rgb, bool magnitudes, Given limit, Given fps) {
    Call call;
    const Array items = call.read(batch);
    const std::optional<double> end = optional_real(limit);
    const double rate = real(fps);
    call.run([&] {
      events::write_video(path, items, {picture_options(items, labels, rgb, magnitudes, end), rate});
    });
  });
}

}  // namespace isokern::python
