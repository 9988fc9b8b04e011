#pragma once

#include "commands/events.hpp"
#include "isokern/events/filtered_reader.hpp"
#include "terminal.hpp"

namespace isokern::cli {

/// Throws InvalidArgument unless events can be written to this path.
void check_event_output(const std::string& path);

events::Reader reader_of(const RecordingArguments& arguments);

/// With the filters that the options ask for, in their fixed order.
events::FilteredReader filtered(const events::Reader& reader, const EventFilterArguments& arguments,
                                bool drops_off_sensor = false);

/// A recording that shows how far it has been read.
class Recording final : public events::Source {
 public:
  explicit Recording(const events::FilteredReader& reader) : reader_(reader) {}

  const events::Reader& reader() const { return reader_.reader(); }
  events::Sensor sensor() const override { return reader_.sensor(); }
  events::Window window() const override { return reader_.window(); }
  void rewind() override { reader_.rewind(); }
  std::optional<events::Events> next() override {
    progress_.show(reader().progress());
    return reader_.next();
  }

 private:
  events::FilteredReader reader_;
  Progress progress_{"reading"};
};

}  // namespace isokern::cli
