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

/// How many times are not after each limit. Throws InvalidArgument if they fall anywhere.
std::vector<int64_t> counts_up_to(const Array& times, const std::vector<int64_t>& limits) {
  const Device& device = times.device();
  const int64_t most =
      std::min<int64_t>(detail::chunk_bytes(device, true) / int64_t{sizeof(int64_t)}, 1 << 30);
  const Array all_limits = Array::from(limits).to(device);
  std::vector<int64_t> counts(limits.size());
  // Parts share a row, so that no fall lies between them.
  for (int64_t begin = 0, end = 0; end < times.size(); begin = end - 1) {
    end = std::min(begin + most, times.size());
    for (int64_t first = 0; first == 0 || first < all_limits.size(); first += most) {
      const int64_t sought = std::min(most, all_limits.size() - first);
      const Array results = Array::zeros({sought + 1}, DType::uint32, device);
      detail::kernels_for<detail::WindowKernels>(device).search(
          device, {times.data<int64_t>() + begin, end - begin, all_limits.data<int64_t>() + first, sought,
                   results.data<uint32_t>()});
      const std::vector<uint32_t> found = results.to_vector<uint32_t>();
      if (const int64_t row = end - found.back(); row < end)
        detail::refuse_step_back(row, time_at(times, row - 1), time_at(times, row));
      for (int64_t k = 0; k < sought; ++k) {
        if (found[k] > 0) counts[first + k] = begin + found[k];
      }
    }
  }
  return counts;
}

Batch windows_by_time(const Events& events, const WindowSchedule& schedule) {
  const Array& times = events.t();
  std::optional<WindowSchedule::Extent> stream;
  if (times.size() > 0) stream = {time_at(times, 0), time_at(times, times.size() - 1)};
  std::vector<Rows> rows(schedule.size(stream));
  std::vector<Edges> edges(rows.size());
  const auto extent = [&](size_t window) {
    return schedule.extent(static_cast<int64_t>(window), stream ? stream->first : 0);
  };
  std::vector<int64_t> limits;
  for (size_t window = 0; window < rows.size(); ++window)
    limits.insert(limits.end(), {std::max(extent(window).first, INT64_MIN + 1) - 1, extent(window).last});
  const std::vector<int64_t> counts = counts_up_to(times, limits);
  for (size_t window = 0; window < rows.size(); ++window) {
    const int64_t begin = extent(window).first == INT64_MIN ? 0 : counts[2 * window];
    rows[window] = {begin, extent(window).is_empty ? begin : counts[2 * window + 1]};
    edges[window] = extent(window).edges();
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
