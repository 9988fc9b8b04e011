#include "isokern/events/reader.hpp"

#include <algorithm>

#include "io/events/enclosing.hpp"
#include "io/events/excerpt.hpp"
#include "io/events/indexed_file.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::events {
namespace {

using detail::EventBuffer;

constexpr int64_t kEventsPerChunk = 1 << 20;

/// What all copies of a reader share.
struct Opened {
  Opened(const std::filesystem::path& path, const ReadOptions& options)
      : file(path, options, options.t_start || options.t_end) {
    if (!options.t_start && !options.t_end) return;
    const detail::Selection selection = detail::Selection::between(options.t_start, options.t_end);
    // Inferring the size takes the pass that a search would spare.
    const bool should_search = !file.was_indexed() && recording().sensor;
    if (auto found = should_search ? file.at_start().search() : std::nullopt) {
      times = found->times;
      range.emplace(recording().file, selection, std::move(found->runs));
    } else {
      times = file.index().times();
      range.emplace(recording().file, selection, file.index());
    }
  }

  const detail::EventFile& recording() const { return file.recording(); }

  detail::IndexedFile file;
  /// Its start, and the times of the whole recording, if there is a range.
  std::optional<detail::Excerpt> range;
  detail::Span times;
};

}  // namespace

struct Reader::State {
  void rewind() {
    decoder = opened->file.at_start().copy();
    range = opened->range;
    is_whole = !range;
  }

  /// Decodes until there are `wanted` events or the file ends.
  EventBuffer decode(int64_t wanted) {
    const int64_t expected = range ? range->events_left() : decoder->events_left();
    EventBuffer buffer(std::min(std::min(wanted, expected) + detail::kMostReservedRows, 12 * expected));
    is_whole = false;
    while (buffer.size() < wanted && (range ? range->decode(*decoder, buffer) : decoder->decode(buffer)))
      detail::InterruptScope::poll();
    if (range) {
      const detail::EventFile& recording = opened->recording();
      detail::refuse_missed_range(recording.file, recording.options.t_start, recording.options.t_end,
                                  opened->times);
      buffer.shrink();
    }
    return buffer;
  }

  std::shared_ptr<Opened> opened;
  std::unique_ptr<detail::Decoder> decoder{};
  std::optional<detail::Excerpt> range{};
  /// Whether every event of the file is still to come.
  bool is_whole = false;
  /// Once the file or its events have told it.
  std::optional<Sensor> sensor = opened->recording().sensor;
};

Reader::Reader(const std::filesystem::path& path, const ReadOptions& options)
    : state_(std::make_unique<State>(State{std::make_shared<Opened>(path, options)})) {
  state_->rewind();
}

Reader::Reader(const Reader& other)
    : Source(other),
      state_(std::make_unique<State>(State{other.state_->opened, other.state_->decoder->copy(),
                                           other.state_->range, other.state_->is_whole,
                                           other.state_->sensor})) {}

Reader& Reader::operator=(const Reader& other) {
  if (this != &other) state_ = std::move(Reader(other).state_);
  return *this;
}

Reader::~Reader() = default;

Sensor Reader::sensor() const {
  return state_->sensor ? state_->sensor.value() : state_->opened->file.index().enclosing;
}

Window Reader::window() const {
  const ReadOptions& options = state_->opened->recording().options;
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
  if (tells_size) detail::widen_to_hold(state_->sensor.emplace(Sensor{1, 1}), all);
  return all.events(sensor()).with_window(window());
}

std::string_view Reader::format() const { return state_->opened->recording().format; }

bool Reader::sensor_is_inferred() const { return !state_->opened->recording().sensor; }

double Reader::progress() const {
  return state_->range ? state_->range.value().progress() : state_->decoder->progress();
}

}  // namespace isokern::events
