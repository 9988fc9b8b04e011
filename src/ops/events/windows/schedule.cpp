#include "ops/events/windows/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

constexpr uint64_t kMostWindows = 1 << 24;

void refuse_if(bool wrong, std::string_view reason) {
  if (wrong) throw InvalidArgument(fmt::format("windows: {}", reason));
}

void check_positive(std::string_view name, std::optional<int64_t> value) {
  if (value && *value < 1)
    throw InvalidArgument(fmt::format("windows: {} must be at least 1, not {}", name, *value));
}

void check_rising(std::string_view name, const std::optional<std::vector<int64_t>>& times) {
  if (!times) return;
  if (const auto fall = std::ranges::is_sorted_until(*times); fall != times->end())
    throw InvalidArgument(fmt::format("windows: {} falls at index {}; sort it", name, fall - times->begin()));
}

}  // namespace

WindowSchedule::WindowSchedule(events::WindowOptions options) : options_(std::move(options)) {
  const auto& [span_us, step_us, start_us, starts_us, edges_us, count, step] = options_;
  refuse_if((span_us ? 1 : 0) + (count ? 1 : 0) + (edges_us ? 1 : 0) != 1,
            "give one of span_us, count and edges_us");
  refuse_if(!span_us && (step_us || start_us || starts_us),
            "step_us, start_us and starts_us go with span_us");
  refuse_if(starts_us && (step_us || start_us),
            "starts_us stands in for step_us and start_us; leave those out");
  refuse_if(step && !count, "step counts events and goes with count; for time, give step_us");
  refuse_if(edges_us && edges_us->empty(),
            "edges_us is empty; it needs one time more than there are windows");
  check_positive("span_us", span_us);
  check_positive("step_us", step_us);
  check_positive("count", count);
  check_positive("step", step);
  check_rising("edges_us", edges_us);
}

void WindowSchedule::expect_rising_starts() const { check_rising("starts_us", options_.starts_us); }

int64_t WindowSchedule::step() const {
  return options_.count ? options_.step.value_or(*options_.count)
                        : options_.step_us.value_or(options_.span_us.value_or(1));
}

int64_t WindowSchedule::size(std::optional<Extent> stream) const {
  if (options_.starts_us) return std::ssize(*options_.starts_us);
  if (options_.edges_us) return std::ssize(*options_.edges_us) - 1;
  if (!stream) return 0;
  const int64_t start = options_.start_us.value_or(stream->first);
  if (start > stream->last) return 0;
  const uint64_t length = static_cast<uint64_t>(stream->last) - start;
  if (length / step() >= kMostWindows) {
    throw InvalidArgument(
        fmt::format("windows: a step of {} over {} {} gives more than the limit of {} windows", step(),
                    length, is_by_time() ? "us" : "events", kMostWindows));
  }
  return static_cast<int64_t>(length / step()) + 1;
}

WindowSchedule::Extent WindowSchedule::extent(int64_t window, int64_t stream_first) const {
  if (const auto& edges = options_.edges_us) {
    const int64_t first = (*edges)[window];
    const int64_t end = (*edges)[window + 1];
    return end == first ? Extent{first, first, true} : Extent{first, end - 1};
  }
  const auto regular = static_cast<uint64_t>(options_.start_us.value_or(stream_first)) +
                       static_cast<uint64_t>(window) * step();
  const int64_t first = options_.starts_us ? (*options_.starts_us)[window] : static_cast<int64_t>(regular);
  int64_t last = 0;
  if (__builtin_add_overflow(first, options_.count.value_or(options_.span_us.value_or(1)) - 1, &last))
    last = INT64_MAX;
  return {first, last};
}

void refuse_step_back(int64_t index, int64_t before, int64_t time) {
  throw InvalidArgument(
      fmt::format("windows: the time steps back at event {}, from {} to {} us; sort the events by time, or "
                  "cut them by count",
                  index, before, time));
}

}  // namespace isokern::detail
