#include "event_streams.hpp"
#include "isokern/events/picture.hpp"
#include "isokern/events/writer.hpp"

namespace isokern::python {
namespace {

using Path = std::filesystem::path;
using Text = std::optional<std::string>;

/// A recording, or its windows, and the warnings that Python has yet to issue.
class Recording {
 public:
  Recording(const Path& path, const Text& format, const std::optional<Size>& sensor, const Text& stream,
            Time t_start, Time t_end, const Text& order, const Text& time_unit) {
    const events::ReadOptions options{format,
                                      sensor ? std::optional(sensor_of(*sensor)) : std::nullopt,
                                      [this](const std::string& warning) { warnings_.push_back(warning); },
                                      stream,
                                      t_start,
                                      t_end,
                                      order,
                                      time_unit};
    Call().run([&] { reader_ = std::make_unique<events::Reader>(path, options); });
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
  nb::class_<Recording>(module, "Recording")
      .def(nb::init<Path, Text, std::optional<Size>, Text, Time, Time, Text, Text>())
      .def("cut", &Recording::cut)
      .def("read", &Recording::read)
      .def("take_warnings", &Recording::take_warnings);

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
                             bool rgb, bool magnitudes) {
    Call call;
    const Array channels = call.read(representation);
    call.run([&] { events::write_png(path, channels, {labels, rgb, magnitudes}); });
  });
}

}  // namespace isokern::python
