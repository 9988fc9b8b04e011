#include "isokern/events/recording.hpp"

#include "io/events/excerpt.hpp"
#include "io/events/indexed_file.hpp"
#include "isokern/error.hpp"

namespace isokern::events {
namespace {

using detail::Selection;

ReadOptions without_range(const ReadOptions& options) {
  if (options.t_start || options.t_end)
    throw InvalidArgument("open: a recording is opened whole; give t_start and t_end to between");
  return options;
}

}  // namespace

/// Nothing changes or is locked after it is made, so a fork may come at any time.
struct Recording::State {
  State(const std::filesystem::path& path, const ReadOptions& options, std::string_view handover)
      : file(path, without_range(options), true, handover),
        index(file.index()),
        sensor(file.recording().sensor.value_or(index.enclosing)) {}

  Events read(Selection selection) const {
    file.expect_unchanged();
    detail::Excerpt excerpt(file.recording().file, std::move(selection), index);
    const std::unique_ptr<detail::Decoder> decoder = file.at_start().copy();
    detail::EventBuffer buffer(excerpt.events_left() + detail::kMostReservedRows);
    while (excerpt.decode(*decoder, buffer)) {
    }
    buffer.shrink();
    return buffer.events(sensor);
  }

  detail::IndexedFile file;
  const detail::EventIndex& index;
  Sensor sensor;
};

Recording::Recording(const std::filesystem::path& path, const ReadOptions& options, std::string_view handover)
    : state_(std::make_shared<State>(path, options, handover)) {}

Sensor Recording::sensor() const { return state_->sensor; }

int64_t Recording::size() const { return state_->index.rows; }

std::optional<int64_t> Recording::t_first() const {
  return size() > 0 ? std::optional(state_->index.times().first) : std::nullopt;
}

std::optional<int64_t> Recording::t_last() const {
  return size() > 0 ? std::optional(state_->index.times().last) : std::nullopt;
}

std::string_view Recording::format() const { return state_->file.recording().format; }

Events Recording::between(std::optional<int64_t> t_start, std::optional<int64_t> t_end) const {
  detail::check_range_order(t_start, t_end);
  const Events events = state_->read(Selection::between(t_start, t_end));
  detail::refuse_missed_range(state_->file.recording().file, t_start, t_end, state_->index.times());
  return events.with_window({t_start, t_end});
}

Events Recording::read_extents(std::span<const std::array<int64_t, 2>> extents, bool are_times) const {
  Selection selection{are_times ? Selection::Axis::time : Selection::Axis::row, {}};
  for (const auto& [first, last] : extents) selection.spans.push_back({first, last});
  return state_->read(std::move(selection));
}

std::string Recording::handover() const { return state_->file.handover(); }

}  // namespace isokern::events
