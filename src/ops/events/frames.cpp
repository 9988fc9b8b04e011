#include "ops/events/frames.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/checked_range.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/events/columns.hpp"
#include "ops/events/filters/packed_batch.hpp"
#include "ops/events/windows/search.hpp"

// The frames' edges follow tonic's formulas, in its float64.
namespace isokern::detail {
namespace {

using events::FrameOptions;
using FrameRows = std::vector<events::Rows>;

constexpr double kMostFrames = 1 << 24;
constexpr double kLongestFrame = 0x1p62;

void check_frame_options(const FrameOptions& options) {
  const auto refuse_unless = [](bool is_right, std::string_view reason) {
    if (!is_right) throw InvalidArgument(fmt::format("frames: {}", reason));
  };
  const int ways = (options.time_window ? 1 : 0) + (options.event_count ? 1 : 0) +
                   (options.n_time_bins ? 1 : 0) + (options.n_event_bins ? 1 : 0);
  refuse_unless(ways == 1, "give one of time_window, event_count, n_time_bins and n_event_bins");
  refuse_unless(options.time_window || (!options.start_time && !options.end_time),
                "start_time and end_time go with time_window");
  refuse_unless(!options.from_edges || ((options.time_window || options.n_time_bins) && !options.start_time &&
                                        !options.end_time),
                "from_edges goes with time_window or n_time_bins, and stands in for start_time and end_time");
  refuse_unless(options.dtype == DType::int16 || holds_counts(options.dtype),
                "counts need int16, a float, or a real 32- or 64-bit dtype");
  for (const auto& time : {options.start_time, options.end_time})
    checked_range("frames", "start_time and end_time", time.value_or(0), -kLongestFrame, kLongestFrame);
  if (const auto bins = options.n_time_bins ? options.n_time_bins : options.n_event_bins) {
    checked_range<int64_t>("frames", "the number of bins", *bins, 1, kMostFrames);
    refuse_unless(options.overlap > -1 && options.overlap < 1, "the overlap of bins is a fraction below 1");
    return;
  }
  const double length = options.time_window.value_or(options.event_count.value_or(0));
  refuse_unless(length > 0 && length <= kLongestFrame,
                "time_window or event_count must be above 0, and finite");
  refuse_unless(options.overlap < length && options.overlap >= -kLongestFrame,
                "the overlap must be less than a frame");
}

int64_t frames_over(double extent, double length, double stride, bool include_incomplete) {
  const double strides = (extent - length) / stride;
  const double count = std::max((include_incomplete ? std::ceil(strides) : std::floor(strides)) + 1, 1.0);
  return static_cast<int64_t>(checked_range("frames", "the number of frames", count, 1.0, kMostFrames));
}

FrameRows frames_by_rows(int64_t size, const FrameOptions& options) {
  double length = 0;
  double stride = 0;
  int64_t count = 0;
  if (options.event_count) {
    length = static_cast<double>(std::min(*options.event_count, size));
    stride = static_cast<double>(*options.event_count) - options.overlap;
    count = frames_over(static_cast<double>(size), length, stride, options.include_incomplete);
  } else {
    count = options.n_event_bins.value_or(1);
    const int64_t share = size / count;
    length = std::trunc(static_cast<double>(share) * (1 + options.overlap));
    stride = std::trunc(length * (1 - options.overlap));
  }
  FrameRows rows(count);
  const auto row_at = [&](double place) {
    return static_cast<int64_t>(std::min(place, static_cast<double>(size)));
  };
  for (int64_t k = 0; k < count; ++k) {
    const double first = std::trunc(static_cast<double>(k) * stride);
    rows[k] = {row_at(first), row_at(first + length)};
  }
  return rows;
}

FrameRows frames_by_time(const events::Events& events, const FrameOptions& options) {
  const events::Window& window = events.window();
  if (options.from_edges && !(window.t_start && window.t_end))
    throw InvalidArgument("frames: from_edges needs events that were cut or read with a start and an end");
  const int64_t first = options.from_edges ? window.t_start.value_or(0) : time_at(events, 0);
  const int64_t last = options.from_edges ? window.t_end.value_or(0) : time_at(events, events.size() - 1);
  // Times that float64 cannot hold count from the first.
  const __int128 origin = first > -0x1p52 && first < 0x1p52 ? 0 : first;
  const auto given = [&](const std::optional<double>& time, int64_t own) {
    return time ? *time - static_cast<double>(origin) : static_cast<double>(own - origin);
  };
  const double start = given(options.start_time, first);
  double length = 0;
  double stride = 0;
  int64_t count = 0;
  if (options.time_window) {
    length = *options.time_window;
    stride = length - options.overlap;
    count = frames_over(given(options.end_time, last) - start, length, stride, options.include_incomplete);
  } else {
    count = options.n_time_bins.value_or(1);
    const __int128 share = (__int128{last} - first) / count;
    // tonic rounds a bin down, and so loses the newest events.
    const double bin = options.from_edges ? (given({}, last) - start) / static_cast<double>(count)
                                          : static_cast<double>(share);
    length = bin * (1 + options.overlap);
    stride = length * (1 - options.overlap);
  }
  const auto last_time_before = [&](double edge) {
    return static_cast<int64_t>(
        std::clamp<__int128>(static_cast<__int128>(std::ceil(edge)) + origin - 1, INT64_MIN, INT64_MAX));
  };
  std::vector<int64_t> limits;
  for (int64_t k = 0; k < count; ++k) {
    const double edge = static_cast<double>(k) * stride + start;
    // Bins that abut share one edge, however their sums round.
    const double end =
        options.from_edges && stride == length ? static_cast<double>(k + 1) * stride + start : edge + length;
    limits.insert(limits.end(), {last_time_before(edge), last_time_before(end)});
  }
  const std::vector<int64_t> places = search_times(events, std::move(limits)).counts;
  FrameRows rows(count);
  for (int64_t k = 0; k < count; ++k) rows[k] = {places[2 * k], places[2 * k + 1]};
  return rows;
}

FrameRows frames_of(const events::Events& events, const FrameOptions& options) {
  FrameRows rows(options.n_time_bins.value_or(options.n_event_bins.value_or(1)));
  if (events.size() == 0 && !options.from_edges) return rows;
  with_standard_floats([&] {
    rows = options.time_window || options.n_time_bins ? frames_by_time(events, options)
                                                      : frames_by_rows(events.size(), options);
  });
  return rows;
}

events::Batch all_frames(const events::Batch& items, const FrameOptions& options) {
  check_frame_options(options);
  if (items.size() == 0) return items;
  if (items.size() == 1) return {items[0], frames_of(items[0], options)};
  std::vector<events::Events> parts;
  size_t each = 0;
  for (int64_t item = 0; item < items.size(); ++item) {
    const events::Events events = items[item];
    const FrameRows frames = frames_of(events, options);
    if (item > 0 && frames.size() != each) {
      throw InvalidArgument(
          fmt::format("frames: item {} has {} frames, and item 0 has {}; give n_time_bins or n_event_bins, "
                      "or from_edges for windows",
                      item, frames.size(), each));
    }
    each = frames.size();
    for (const events::Rows& rows : frames) parts.push_back(events.slice(rows.begin, rows.end));
  }
  return parts;
}

RepresentationPlan plan_frames(const events::Batch& frames, const FrameOptions& options) {
  GridSpec grid_spec{"frames",
                     {.channels = options.one_polarity ? 1 : 2, .on_plane = options.one_polarity ? 0 : 1}};
  grid_spec.set_dtype(options.dtype);
  return RepresentationPlan::of(std::move(grid_spec), {frames.sensor(), frames.size()}, options.out_of_range);
}

}  // namespace

FramesPlan::FramesPlan(const events::Batch& items, bool is_batch, const FrameOptions& options)
    : frames_(all_frames(items, options)), counts_(plan_frames(frames_, options)) {
  result = counts_.result;
  if (!is_batch) return;
  const int64_t each = items.size() > 0 ? frames_.size() / items.size()
                                        : options.n_time_bins.value_or(options.n_event_bins.value_or(0));
  result.shape = {items.size(), each, result.shape[1], items.sensor().height, items.sensor().width};
}

void FramesPlan::run(const FrameOptions& options, const Array& output) const {
  counts_.run(frames_, options.device, output.reshape(counts_.result.shape));
}

Array FramesPlan::run(const FrameOptions& options) const {
  Output output("frames", options.out, result, frames_.device());
  forbid_overlap(output, frames_);
  run(options, output.target());
  return std::move(output).finish();
}

}  // namespace isokern::detail

namespace isokern::events {

Array frames(const Events& events, const FrameOptions& options) {
  return detail::FramesPlan(detail::batch_of(events), false, options).run(options);
}

Array frames(const Batch& items, const FrameOptions& options) {
  return detail::FramesPlan(items, true, options).run(options);
}

}  // namespace isokern::events
