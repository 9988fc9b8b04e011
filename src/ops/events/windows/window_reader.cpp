#include <algorithm>
#include <deque>
#include <span>
#include <utility>

#include "core/no_events.hpp"
#include "isokern/events/windows.hpp"
#include "ops/events/windows/schedule.hpp"

namespace isokern::events {
namespace {

using Extent = detail::WindowSchedule::Extent;

/// Of the chunks that a window reaches, those past this many are read again when they are needed.
constexpr size_t kKeptChunks = 2;

struct Chunk {
  int64_t first_row;
  Extent extent;
  std::optional<Events> kept;
};

std::span<const int64_t> times_of(const Events& events) {
  return {events.t().data<int64_t>(), static_cast<size_t>(events.size())};
}

}  // namespace

struct WindowReader::State {
  /// False at the end of the file.
  bool read_chunk() {
    std::optional<FilteredReader> at_start;
    if (!at_first_unkept && chunks.size() >= kKeptChunks) at_start = reader;
    std::optional<Events> events = reader.next();
    if (!events) return false;
    Extent extent{rows_read, rows_read + events->size() - 1};
    if (schedule.is_by_time()) {
      const std::span<const int64_t> times = times_of(*events);
      if (seen && times.front() < seen->last) detail::refuse_step_back(rows_read, seen->last, times.front());
      if (const auto fall = std::ranges::is_sorted_until(times); fall != times.end())
        detail::refuse_step_back(rows_read + (fall - times.begin()), fall[-1], *fall);
      extent = {times.front(), times.back()};
    }
    seen = {seen ? seen->first : extent.first, extent.last};
    if (!at_first_unkept && chunks.size() > kKeptChunks) at_first_unkept = std::move(at_last);
    if (at_first_unkept) chunks.back().kept.reset();
    at_last = std::move(at_start);
    chunks.push_back({rows_read, extent, events});
    rows_read += events->size();
    return true;
  }

  /// What has been read. By time that is the file's own, so that filters do not move the windows.
  std::optional<Extent> stream() const {
    const auto& times = reader.times_read();
    return schedule.is_by_time() && times ? Extent{times->first, times->second} : seen;
  }

  bool has_next_window() const { return windows_begun < schedule.size(stream()); }

  void forget_before(int64_t position) {
    int64_t skipped = 0;
    for (; !chunks.empty() && chunks.front().extent.last < position; chunks.pop_front())
      skipped += chunks.front().kept ? 0 : 1;
    if (std::ranges::all_of(chunks, [](const Chunk& chunk) { return chunk.kept.has_value(); }))
      at_first_unkept.reset();
    for (; at_first_unkept && skipped > 0; --skipped) at_first_unkept->next();
  }

  /// The part of a chunk that is in the current window. A pass asks for the chunks in their order.
  Events part_of(size_t index) {
    const Chunk& chunk = chunks[index];
    if (!chunk.kept && (index == 0 || chunks[index - 1].kept)) replay = at_first_unkept;
    const Events events =
        chunk.kept ? *chunk.kept : replay.value().next().value_or(detail::no_events(reader.sensor()));
    if (!schedule.is_by_time()) {
      return events.slice(std::max<int64_t>(window.first - chunk.first_row, 0),
                          std::min(window.last - chunk.first_row, events.size() - 1) + 1);
    }
    const std::span<const int64_t> times = times_of(events);
    return events.slice(std::ranges::lower_bound(times, window.first) - times.begin(),
                        std::ranges::upper_bound(times, window.last) - times.begin());
  }

  FilteredReader reader;
  detail::WindowSchedule schedule;
  /// Those that are not kept are in a row, and the last is always kept.
  std::deque<Chunk> chunks{};
  // A copy of a reader holds its filters' tables, so there are few.
  std::optional<FilteredReader> at_first_unkept{};
  std::optional<FilteredReader> at_last{};
  std::optional<FilteredReader> replay{};
  std::optional<Extent> seen{};
  int64_t rows_read = 0;
  int64_t windows_begun = 0;
  Extent window{0, 0, true};
  size_t next_chunk = 0;
};

WindowReader::WindowReader(const FilteredReader& reader, const WindowOptions& options)
    : state_(std::make_unique<State>(State{reader, detail::WindowSchedule(options)})) {
  state_->schedule.expect_rising_starts();
}

WindowReader::~WindowReader() = default;

bool WindowReader::advance() {
  State& state = *state_;
  state.window.is_empty = true;
  rewind();
  // A further window would start after all that has been read.
  while (!state.has_next_window()) {
    state.chunks.clear();
    state.at_first_unkept.reset();
    if (state.schedule.is_listed() || (!state.read_chunk() && !state.has_next_window())) return false;
  }
  const Extent window = state.schedule.extent(state.windows_begun++, state.stream().value_or(Extent{}).first);
  state.forget_before(window.first);
  while ((!state.seen || state.seen->last <= window.last) && state.read_chunk())
    state.forget_before(window.first);
  state.window = window;
  return true;
}

Sensor WindowReader::sensor() const { return state_->reader.sensor(); }

Window WindowReader::window() const {
  if (!state_->schedule.is_by_time()) return {};
  const auto [start, end] = state_->window.edges();
  return {start, end, state_->schedule.span_us()};
}

std::optional<Events> WindowReader::next() {
  State& state = *state_;
  if (state.window.is_empty || state.next_chunk == state.chunks.size() ||
      state.chunks[state.next_chunk].extent.first > state.window.last)
    return {};
  return state.part_of(state.next_chunk++);
}

void WindowReader::rewind() { state_->next_chunk = 0; }

Events WindowReader::read_all() {
  rewind();
  std::vector<Events> parts = {detail::no_events(sensor())};
  while (std::optional<Events> part = next()) parts.push_back(*part);
  // A copy, since a short window would otherwise keep its whole chunk alive.
  return concatenate(parts).with_window(window());
}

double WindowReader::progress() const { return state_->reader.reader().progress(); }

}  // namespace isokern::events
