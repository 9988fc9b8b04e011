#include <algorithm>
#include <numeric>
#include <span>

#include "isokern/events/recording.hpp"
#include "ops/events/windows/schedule.hpp"

namespace isokern::events {
namespace {

/// The first and the last time or row of each window. An empty one ends before it starts.
using WindowLimits = std::vector<std::array<int64_t, 2>>;

Rows rows_within(std::span<const int64_t> sorted_times, const std::array<int64_t, 2>& limits) {
  const auto begin = std::ranges::lower_bound(sorted_times, limits[0]);
  return {begin - sorted_times.begin(),
          std::upper_bound(begin, sorted_times.end(), limits[1]) - sorted_times.begin()};
}

/// Windows of rows, which never fall, among events from which the rows between them have been left out.
std::vector<Rows> rows_without_gaps(const WindowLimits& windows) {
  std::vector<Rows> rows;
  int64_t left_out = 0;
  int64_t end = 0;
  for (const auto& [first, last] : windows) {
    left_out += std::max<int64_t>(first - end, 0);
    end = last + 1;
    rows.push_back({first - left_out, end - left_out});
  }
  return rows;
}

Events rows_of_host_events(const Events& events, const std::vector<int64_t>& rows) {
  const auto taken = [&]<class T>(T, const Array& column) {
    Array result = Array::empty({std::ssize(rows)}, column.dtype());
    std::ranges::transform(rows, result.data<T>(),
                           [values = column.data<T>()](int64_t row) { return values[row]; });
    return result;
  };
  return {detail::KnownPolarity{},       taken(int64_t{}, events.t()), taken(uint16_t{}, events.x()),
          taken(uint16_t{}, events.y()), taken(int8_t{}, events.p()),  events.sensor()};
}

/// Where times fall, a window's events need not be neighbours, so each window gets a copy of its own.
Events gather_windows(const Events& events, const WindowLimits& windows, std::vector<Rows>& rows) {
  const auto* times = events.t().data<int64_t>();
  std::vector<int64_t> order(events.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t row) { return times[row]; });
  std::vector<int64_t> sorted_times(order.size());
  std::ranges::transform(order, sorted_times.begin(), [&](int64_t row) { return times[row]; });
  std::vector<int64_t> wanted;
  for (const auto& limits : windows) {
    const auto [begin, end] = rows_within(sorted_times, limits);
    rows.push_back({std::ssize(wanted), std::ssize(wanted) + end - begin});
    wanted.insert(wanted.end(), order.begin() + begin, order.begin() + end);
    std::sort(wanted.begin() + rows.back().begin, wanted.end());
  }
  return rows_of_host_events(events, wanted);
}

}  // namespace

Batch Recording::windows(const WindowOptions& options) const {
  const detail::WindowSchedule schedule(options);
  const bool is_by_time = schedule.is_by_time();
  std::optional<detail::WindowSchedule::Extent> stream;
  if (size() > 0) stream = {is_by_time ? t_first().value() : 0, is_by_time ? t_last().value() : size() - 1};
  WindowLimits limits(schedule.size(stream));
  std::vector<Edges> edges;
  for (int64_t window = 0; window < std::ssize(limits); ++window) {
    const auto extent = schedule.extent(window, stream ? stream->first : 0);
    limits[window] = {extent.first, is_by_time ? extent.last : std::min(extent.last, size() - 1)};
    if (extent.is_empty) limits[window] = {std::max(extent.first, INT64_MIN + 1), INT64_MIN};
    if (is_by_time) edges.push_back(extent.edges());
  }
  Events events = read_extents(limits, is_by_time);
  if (!is_by_time) return {events, rows_without_gaps(limits)};
  const std::span<const int64_t> times(events.t().data<int64_t>(), events.size());
  std::vector<Rows> rows;
  if (std::ranges::is_sorted(times)) {
    for (const auto& window : limits) rows.push_back(rows_within(times, window));
  } else {
    events = gather_windows(events, limits, rows);
  }
  return {events, std::move(rows), schedule.span_us(), std::move(edges)};
}

}  // namespace isokern::events
