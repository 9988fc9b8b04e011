#include "isokern/events/windows.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "isokern/detail/math/arithmetic.hpp"
#include "ops/events/windows/schedule.hpp"
#include "ops/fuse/inner.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::events {
namespace {

using detail::WindowSchedule;

int64_t time_at(const Array& times, int64_t row) { return times.slice(row, row + 1).item<int64_t>(); }

int64_t most_in_launch(const Device& device) {
  return std::min<int64_t>(detail::chunk_bytes(device, true) / int64_t{sizeof(int64_t)}, 1 << 30);
}

// The first and the last time come back with the counts, so that a GPU is waited for once.
constexpr int64_t kWordsOfEnds = 4;

/// Takes times, limits with room for the ends after them, and whether the first time is added to each limit,
/// modulo 2^64. Gives how many times are not after each limit, then the ends' words; and how often the times
/// fall.
detail::TracedList search_times(std::span<const Traced> arguments) {
  const Traced& times = arguments[0];
  const Traced& limits = arguments[1];
  const Traced& from_first = arguments[2];
  const Traced size = times.size();
  const Traced sought = limits + where(from_first, times.at_clamped({0}), 0);
  const auto halve = [&](const std::array<Traced, 2>& rows) {
    const Traced middle = (rows[0] + rows[1]) >> 1;
    const Traced is_past = times.at_clamped({middle}) > sought;
    return std::array{where(is_past, rows[0], middle + 1), where(is_past, middle, rows[1])};
  };
  const Traced count = while_loop([](const auto& rows) { return rows[0] < rows[1]; }, halve,
                                  std::array<Traced, 2>{0, size})[0];
  const Traced word = arange(limits.size()) - (limits.size() - kWordsOfEnds);
  const Traced end = times.at_clamped({where(word < 2, 0, size - 1)});
  return {where(word < 0, count, end >> (word & 1) * 32),
          sum(times.slice(1, size) < times.slice(0, -1), {.dtype = DType::uint32})};
}

[[noreturn]] void refuse_first_fall(const Array& part, int64_t begin) {
  const std::vector<int64_t> times = part.to_vector<int64_t>();
  const auto fall = std::ranges::is_sorted_until(times);
  detail::refuse_step_back(begin + (fall - times.begin()), fall[-1], fall[0]);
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
  const int64_t sought = std::ssize(limits);
  const Array padded = Array::zeros({sought + kWordsOfEnds}, DType::int64);
  std::ranges::copy(limits, padded.data<int64_t>());
  const Array all_limits = padded.to(device);
  const Array results = Array::empty({padded.size() + 1}, DType::uint32, device);
  Searched searched{std::move(limits), std::vector<int64_t>(sought)};
  // Parts share a row, so that no fall lies between them.
  for (int64_t begin = 0, end = 0; end < times.size(); begin = end - 1) {
    end = std::min(begin + most_in_launch(device), times.size());
    const Array part = times.slice(begin, end);
    detail::run_inner(search_times, {part, all_limits, from_first},
                      {results.slice(0, padded.size()), results.as_strided({}, {}, padded.size())});
    const std::vector<uint32_t> found = results.to_vector<uint32_t>();
    if (found.back() > 0) refuse_first_fall(part, begin);
    for (int64_t k = 0; k < sought; ++k) {
      if (found[k] > 0) searched.counts[k] = begin + found[k];
    }
    const auto time_in = [&](int64_t word) {
      return static_cast<int64_t>(uint64_t{found[word + 1]} << 32 | found[word]);
    };
    searched.ends = {time_in(sought), time_in(sought + 2)};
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
