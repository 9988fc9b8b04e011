#include "ops/events/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/dtypes.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

bool starts_at_oldest(const Recipe& recipe) {
  const Rule rule = recipe.binning.rule;
  return rule == Rule::histogram || (rule == Rule::voxel && recipe.window_us == 0);
}

}  // namespace

bool Recipe::needs_times() const {
  return binning.rule != Rule::count && (!t_end || (!t_start && starts_at_oldest(*this)));
}

Binning Recipe::plan(const TimeRange& times) const {
  Binning planned = binning;
  TimeRange& accepted = planned.accepted;
  accepted.first = t_start.value_or(starts_at_oldest(*this) ? times.first : INT64_MIN);
  accepted.last = t_end.value_or(binning.rule == Rule::count ? INT64_MAX : times.last);
  if (binning.rule == Rule::count) return planned;

  const auto last = static_cast<uint64_t>(accepted.last);
  const uint64_t range = accepted.is_empty() ? 0 : last - accepted.first;
  if (window_us != 0 && range > static_cast<uint64_t>(window_us))
    accepted.first = static_cast<int64_t>(last - window_us);
  planned.origin = accepted.last;
  if (binning.rule == Rule::latest || binning.rule == Rule::mean) return planned;

  const uint64_t span = window_us != 0 ? window_us : std::max<uint64_t>(range, 1);
  if (span > static_cast<uint64_t>(INT64_MAX / (binning.steps + 2))) {
    throw InvalidArgument(fmt::format("{}: {} us is too long a time span for {} bins", operation, span,
                                      binning.rule == Rule::voxel ? binning.channels : binning.steps));
  }
  planned.span = static_cast<int64_t>(span);
  planned.inverse_span = 1 / static_cast<float>(span);
  planned.origin = window_us != 0 ? static_cast<int64_t>(last - span) : accepted.first;
  return planned;
}

void Recipe::check_capacity(const Binning& planned, int64_t events) const {
  if (planned.rule == Rule::voxel && events > INT64_MAX / planned.span) {
    throw InvalidArgument(
        fmt::format("{}: {} events over {} us could overflow a cell's 64 bits; use a shorter time span",
                    operation, events, planned.span));
  }
  if (planned.rule == Rule::mean && events > INT64_MAX >> 30) {
    throw InvalidArgument(fmt::format("{}: {} events could overflow a cell's 64 bits; cut them into windows",
                                      operation, events));
  }
  if (itemsize(planned.dtype) == 4 && !is_float(planned.dtype) && events > INT32_MAX) {
    throw InvalidArgument(fmt::format("{}: {} events could overflow {}; use a 64-bit dtype", operation,
                                      events, dtype_name(planned.dtype)));
  }
}

void Recipe::refuse_event(const events::Events& chunk, int64_t row, int64_t index) const {
  const auto coordinate = [&](const Array& column) {
    const auto value = column.slice(row, row + 1).item<uint16_t>();
    return value == UINT16_MAX ? std::string("negative or above 65534") : std::to_string(value);
  };
  throw InvalidArgument(fmt::format(
      "{}: event {} (x {}, y {}) is off the {}x{} sensor; give the right size, or drop events "
      "that are out of range",
      operation, index, coordinate(chunk.x()), coordinate(chunk.y()), binning.width, binning.height));
}

Recipe Recipe::for_item(int64_t item) const {
  Recipe named = *this;
  named.operation = fmt::format("{}, item {}", operation, item);
  return named;
}

}  // namespace isokern::detail
