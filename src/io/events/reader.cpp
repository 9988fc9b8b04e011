#include "isokern/events/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "core/sensor.hpp"
#include "io/events/decoder.hpp"
#include "io/events/enclosing.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::events {
namespace {

using detail::Decoder;
using detail::EventBuffer;
using detail::TimeSpan;

constexpr int64_t kEventsPerChunk = 1 << 20;

/// What all copies of a reader share.
struct Opened {
  Opened(const std::filesystem::path& path, const ReadOptions& options)
      : recording(path, options), at_start(detail::open_recording(recording)) {
    if (options.sensor)
      recording.sensor = detail::checked_sensor(options.sensor->width, options.sensor->height);
  }

  detail::Recording recording;
  std::unique_ptr<const Decoder> at_start;
  std::mutex mutex;
  std::optional<Sensor> inferred;
};

void widen_to_hold(Sensor& sensor, const EventBuffer& buffer) {
  detail::widen_to_hold(sensor, buffer.rows().x, buffer.rows().y, buffer.size());
}

Sensor enclosing_sensor(Decoder& decoder) {
  Sensor sensor{1, 1};
  for (EventBuffer buffer(0); decoder.decode(buffer); buffer.truncate(0)) {
    detail::InterruptScope::poll();
    widen_to_hold(sensor, buffer);
  }
  return sensor;
}

/// Keeps those of the rows from `first` on that are in the range, and returns the times of them all.
TimeSpan keep_times(EventBuffer& buffer, int64_t first, const ReadOptions& options) {
  const detail::EventSink rows = buffer.rows();
  const int64_t start = options.t_start.value_or(INT64_MIN);
  int64_t kept = first;
  TimeSpan times;
  for (int64_t row = first; row < buffer.size(); ++row) {
    const int64_t t = rows.t[row];
    times.include({t, t});
    if (t >= start && (!options.t_end || t < *options.t_end))
      rows.put(kept++, t, rows.x[row], rows.y[row], rows.p[row]);
  }
  buffer.truncate(kept);
  return times;
}

/// A range outside the recording is on another clock or in another unit. One inside it may be empty.
void refuse_missed_range(const detail::Recording& recording, TimeSpan times) {
  const auto& start = recording.options.t_start;
  const auto& end = recording.options.t_end;
  const bool is_late = start && *start > times.latest;
  const bool is_early = end && *end <= times.earliest && start != times.earliest;
  if (times.is_empty() || (!is_late && !is_early)) return;
  throw InvalidArgument(fmt::format(
      "the range {} misses {}, whose events are from {} to {} us; give times on the file's clock",
      !end ? fmt::format("from {} us on", *start)
           : (start ? fmt::format("from {} to {} us", *start, *end) : fmt::format("before {} us", *end)),
      recording.file.name(), times.earliest, times.latest));
}

}  // namespace

struct Reader::State {
  bool has_range() const { return opened->recording.options.t_start || opened->recording.options.t_end; }

  void rewind() {
    decoder = opened->at_start->copy();
    times = has_range() ? decoder->narrow_to_range() : TimeSpan();
    is_whole = !has_range();
  }

  /// Decodes until there are `wanted` events or the file ends.
  EventBuffer decode(int64_t wanted) {
    constexpr int64_t kSlack = 1 << 18;
    const int64_t expected = decoder->events_left();
    EventBuffer buffer(
        std::min(std::min(has_range() ? kEventsPerChunk : wanted, expected) + kSlack, 12 * expected));
    is_whole = false;
    for (int64_t before = 0; before < wanted && decoder->decode(buffer); before = buffer.size()) {
      detail::InterruptScope::poll();
      if (has_range()) times.include(keep_times(buffer, before, opened->recording.options));
    }
    if (buffer.size() == 0) refuse_missed_range(opened->recording, times);
    return buffer;
  }

  std::shared_ptr<Opened> opened;
  std::unique_ptr<Decoder> decoder{};
  /// Whether every event of the file is still to come.
  bool is_whole = false;
  /// Of what has been decoded or skipped, if there is a range.
  TimeSpan times{};
};

Reader::Reader(const std::filesystem::path& path, const ReadOptions& options)
    : state_(std::make_unique<State>(State{std::make_shared<Opened>(path, options)})) {
  state_->rewind();
}

Reader::Reader(const Reader& other)
    : Source(other),
      state_(std::make_unique<State>(State{other.state_->opened, other.state_->decoder->copy(),
                                           other.state_->is_whole, other.state_->times})) {}

Reader& Reader::operator=(const Reader& other) {
  if (this != &other) state_ = std::move(Reader(other).state_);
  return *this;
}

Reader::~Reader() = default;

Sensor Reader::sensor() const {
  Opened& opened = *state_->opened;
  if (opened.recording.sensor) return *opened.recording.sensor;
  const std::scoped_lock lock(opened.mutex);
  if (!opened.inferred) opened.inferred = enclosing_sensor(*opened.at_start->copy());
  return *opened.inferred;
}

Window Reader::window() const {
  const ReadOptions& options = state_->opened->recording.options;
  return {options.t_start, options.t_end};
}

std::optional<Events> Reader::next() {
  const Sensor size = sensor();
  const EventBuffer chunk = state_->decode(kEventsPerChunk);
  return chunk.size() > 0 ? std::optional(chunk.events(size)) : std::nullopt;
}

void Reader::rewind() { state_->rewind(); }

Events Reader::read_all() {
  const bool tells_size = state_->is_whole && sensor_is_inferred();
  const EventBuffer all = state_->decode(INT64_MAX);
  if (tells_size) {
    const std::scoped_lock lock(state_->opened->mutex);
    widen_to_hold(state_->opened->inferred.emplace(Sensor{1, 1}), all);
  }
  return all.events(sensor()).with_window(window());
}

std::string_view Reader::format() const { return state_->opened->recording.format; }

bool Reader::sensor_is_inferred() const { return !state_->opened->recording.sensor; }

double Reader::progress() const { return state_->decoder->progress(); }

}  // namespace isokern::events
