#include "isokern/events/windows.hpp"

#include <algorithm>
#include <utility>

#include "ops/events/tuning.hpp"
#include "ops/events/windows/search.hpp"

namespace isokern::events {
namespace {

using detail::search_times;
using detail::time_at;
using detail::WindowSchedule;

/// The last time before each window, and the last in it.
std::vector<int64_t> limits_of(const WindowSchedule& schedule, int64_t windows, int64_t stream_first) {
  std::vector<int64_t> limits(2 * windows);
  for (int64_t window = 0; window < windows; ++window) {
    const WindowSchedule::Extent extent = schedule.extent(window, stream_first);
    limits[2 * window] = std::max(extent.first, INT64_MIN + 1) - 1;
    limits[2 * window + 1] = extent.last;
  }
  return limits;
}

Batch windows_by_time(const Events& events, const WindowSchedule& schedule) {
  const Array& times = events.t();
  std::optional<WindowSchedule::Extent> stream;
  std::optional<detail::SearchedTimes> searched;
  if (times.size() > 0 && !schedule.is_listed()) {
    if (times.device().is_gpu() && times.size() <= detail::most_times_in_launch(times.device()))
      searched = search_times(events, limits_of(schedule, detail::tuning::events::kGuessedWindows, 0),
                              schedule.starts_at_first_event());
    stream = searched ? searched->ends
                      : WindowSchedule::Extent{time_at(events, 0), time_at(events, times.size() - 1)};
  }
  const int64_t count = schedule.size(stream);
  const int64_t stream_first = stream ? stream->first : 0;
  std::vector<int64_t> limits = limits_of(schedule, count, stream_first);
  if (!searched || std::ranges::mismatch(limits, searched->limits).in1 != limits.end())
    searched = search_times(events, std::move(limits));

  std::vector<Rows> rows(count);
  std::vector<Edges> edges(count);
  for (int64_t window = 0; window < count; ++window) {
    const WindowSchedule::Extent extent = schedule.extent(window, stream_first);
    const int64_t begin = extent.first == INT64_MIN ? 0 : searched->counts[2 * window];
    rows[window] = {begin, extent.is_empty ? begin : searched->counts[2 * window + 1]};
    edges[window] = extent.edges();
  }
  return {events, std::move(rows), schedule.span_us(), std::move(edges)};
}

std::vector<Rows> rows_by_count(int64_t size, const WindowSchedule& schedule) {
  std::vector<Rows> rows(schedule.size(WindowSchedule::Extent{0, size - 1}));
  for (int64_t window = 0; window < std::ssize(rows); ++window) {
    const WindowSchedule::Extent extent = schedule.extent(window, 0);
    rows[window] = {extent.first, std::min(extent.last, size - 1) + 1};
  }
  return rows;
}

}  // namespace

Batch windows(const Events& events, const WindowOptions& options) {
  const WindowSchedule schedule(options);
  if (schedule.is_by_time()) return windows_by_time(events, schedule);
  return {events, rows_by_count(events.size(), schedule)};
}

}  // namespace isokern::events
