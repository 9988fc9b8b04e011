#pragma once

#include "commands/events.hpp"
#include "isokern/events/reader.hpp"
#include "terminal.hpp"

namespace isokern::cli {

/// Throws InvalidArgument unless events can be written to this path.
void check_event_output(const std::string& path);

/// A recording that shows how far it has been read.
class Recording final : public events::Source {
 public:
  explicit Recording(const RecordingArguments& arguments);

  const events::Reader& reader() const { return reader_; }
  events::Sensor sensor() const override { return reader_.sensor(); }
  events::Window window() const override { return reader_.window(); }
  void rewind() override { reader_.rewind(); }
  std::optional<events::Events> next() override {
    progress_.show(reader_.progress());
    return reader_.next();
  }

 private:
  events::Reader reader_;
  Progress progress_{"reading"};
};

}  // namespace isokern::cli
