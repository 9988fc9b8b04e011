#include "isokern/events/windows.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "backends/dispatch.hpp"
#include "isokern/detail/memory.hpp"
#include "ops/events/windows/kernels.hpp"
#include "ops/events/windows/schedule.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::events {
namespace {

using detail::WindowSchedule;

int64_t time_at(const Array& times, int64_t row) { return times.slice(row, row + 1).item<int64_t>(); }

int64_t most_in_launch(const Device& device) {
  return std::min<int64_t>(detail::chunk_bytes(device, true) / int64_t{sizeof(int64_t)}, 1 << 30);
}

struct Searched {
  std::vector<int64_t> limits;
  /// How many times are not after each limit.
  std::vector<int64_t> counts;
  /// Of the times in the last launch.
  WindowSchedule::Extent ends{};
};

/// Throws InvalidArgument if the times fall anywhere. Limits count `from_first` only if one launch sees them
/// all.
Searched search(const Array& times, std::vector<int64_t> limits, bool from_first) {
  const Device& device = times.device();
  const int64_t most = most_in_launch(device);
  const Array all_limits = Array::from(limits).to(device);
  Searched searched{std::move(limits), std::vector<int64_t>(all_limits.size())};
  // Parts share a row, so that no fall lies between them.
  for (int64_t begin = 0, end = 0; end < times.size(); begin = end - 1) {
    end = std::min(begin + most, times.size());
    for (int64_t first = 0; first == 0 || first < all_limits.size(); first += most) {
      const int64_t sought = std::min(most, all_limits.size() - first);
      const Array results = Array::zeros({sought + detail::TimeSearch::kMoreResults}, DType::uint32, device);
      detail::kernels_for<detail::WindowKernels>(device).search(
          device, {times.data<int64_t>() + begin, end - begin, all_limits.data<int64_t>() + first, sought,
                   from_first, results.data<uint32_t>()});
      const std::vector<uint32_t> found = results.to_vector<uint32_t>();
      if (const int64_t row = end - found[sought]; row < end)
        detail::refuse_step_back(row, time_at(times, row - 1), time_at(times, row));
      for (int64_t k = 0; k < sought; ++k) {
        if (found[k] > 0) searched.counts[first + k] = begin + found[k];
      }
      const auto time_in = [&](int64_t word) {
        return static_cast<int64_t>(uint64_t{found[word + 1]} << 32 | found[word]);
      };
      searched.ends = {time_in(sought + 1), time_in(sought + 3)};
    }
  }
  if (from_first) {
    for (int64_t& limit : searched.limits)
      limit = static_cast<int64_t>(static_cast<uint64_t>(limit) + searched.ends.first);
  }
  return searched;
}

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
  // The number of windows follows from the first and the last time, and a GPU would be waited for to learn
  // each. So it tells them along with the rows of this many windows, which are most often enough.
  constexpr int64_t kGuessedWindows = 512;
  const Array& times = events.t();
  std::optional<WindowSchedule::Extent> stream;
  std::optional<Searched> searched;
  if (times.size() > 0 && !schedule.is_listed()) {
    if (times.device().is_gpu() && times.size() <= most_in_launch(times.device()))
      searched = search(times, limits_of(schedule, kGuessedWindows, 0), schedule.starts_at_first_event());
    stream = searched ? searched->ends
                      : WindowSchedule::Extent{time_at(times, 0), time_at(times, times.size() - 1)};
  }
  const int64_t count = schedule.size(stream);
  const int64_t stream_first = stream ? stream->first : 0;
  std::vector<int64_t> limits = limits_of(schedule, count, stream_first);
  if (!searched || std::ranges::mismatch(limits, searched->limits).in1 != limits.end())
    searched = search(times, std::move(limits), false);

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
