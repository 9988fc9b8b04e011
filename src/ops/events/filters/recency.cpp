#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/checked_range.hpp"
#include "core/sensor.hpp"
#include "isokern/detail/math/arithmetic.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/events/filters.hpp"
#include "ops/events/filters/packed_batch.hpp"
#include "ops/events/summary.hpp"
#include "ops/events/tuning.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/order/lines.hpp"

// denoise and refractory, which compare an event's time with that of earlier events nearby. A CPU thread goes
// through an item with a table of each pixel's latest time. A GPU sorts the rows by pixel, and searches them.
namespace isokern::detail {
namespace {

/// The table takes 8 bytes for each.
constexpr int64_t kMostRememberedPixels = 1 << 27;
/// The time of the table's border.
constexpr int64_t kNever = INT64_MIN;

template <class Time>
auto is_recent_enough(bool denoises, const Time& latest, const Time& t, const Time& duration) {
  using isokern::maximum;
  const Time limit = maximum(t, duration + kNever) - duration;
  return denoises ? latest > limit : latest < limit;
}

struct Recency {
  bool denoises;
  events::Sensor sensor;
  int64_t duration_us;

  Recency(bool is_denoise, events::Sensor size, int64_t duration)
      : denoises(is_denoise), sensor(size), duration_us(duration) {
    checked_range<int64_t>(name(), denoises ? "filter_time_us" : "period_us", duration, 0, INT64_MAX);
    checked_range<int64_t>(name(), "the sensor's pixels", int64_t{size.width} * size.height, 1,
                           kMostRememberedPixels);
  }

  const char* name() const { return denoises ? "denoise" : "refractory"; }
  /// When a pixel that has not fired counts as having done so.
  int64_t initial() const { return denoises ? 0 : -duration_us; }

  // The table has a border of one pixel.
  int64_t pitch() const { return sensor.width + 2; }
  int64_t table_size() const { return pitch() * (sensor.height + 2); }
  int64_t place_of(const EventColumns& events, int64_t row) const {
    return (events.y[row] + 1) * pitch() + events.x[row] + 1;
  }

  void clear(int64_t* table) const {
    std::fill_n(table, pitch() + 1, kNever);
    int64_t* row = table + pitch() + 1;
    for (int y = 0; y < sensor.height; ++y)
      row = std::fill_n(std::fill_n(row, sensor.width, initial()), 2, kNever);
    std::fill(row, table + table_size(), kNever);
  }

  template <bool kDenoises>
  void mark_in_turn(const EventColumns events, int64_t* table, uint8_t* keeps) const {
    const Recency own = *this;
    const int64_t below = pitch();
    for (int64_t row = 0; row < events.count; ++row) {
      const int64_t* soon =
          table + own.place_of(events, std::min(row + tuning::events::kRecencyEventsAhead, events.count - 1));
      __builtin_prefetch(soon, 1);
      int64_t* pixel = table + own.place_of(events, row);
      int64_t latest = *pixel;
      if constexpr (kDenoises) {
        __builtin_prefetch(soon - below);
        __builtin_prefetch(soon + below);
        latest = std::max(std::max(pixel[-1], pixel[1]), std::max(pixel[-below], pixel[below]));
      }
      *pixel = events.t[row];
      keeps[row] = is_recent_enough(kDenoises, latest, events.t[row], own.duration_us);
    }
  }

  void mark_in_turn(const EventColumns& events, int64_t* table, uint8_t* keeps) const {
    constexpr int64_t kBetweenPolls = 1 << 22;
    for (int64_t first = 0; first < events.count; first += kBetweenPolls) {
      InterruptScope::poll();
      const EventColumns part = events.slice(first, std::min(kBetweenPolls, events.count - first));
      denoises ? mark_in_turn<true>(part, table, keeps + first)
               : mark_in_turn<false>(part, table, keeps + first);
    }
  }

  /// Clears what these events wrote, in the quicker way.
  void forget(const EventColumns& events, int64_t* table) const {
    if (events.count > table_size() / 8) return clear(table);
    for (int64_t row = 0; row < events.count; ++row) table[place_of(events, row)] = initial();
  }
};

void mark_items_in_turn(const Recency& rule, const PackedBatch& batch, const Array& keeps) {
  const EventColumns all = EventColumns::of(batch.events());
  const int64_t items = std::ssize(batch.starts()) - 1;
  const auto threads = static_cast<int>(
      std::min<int64_t>(items, threads_for(batch.device(), all.count,
                                           rule.table_size() / tuning::events::kRecencyEntriesPerEvent +
                                               tuning::events::kRecencyGrainEvents)));
  std::vector<std::shared_ptr<int64_t>> tables(threads);
  std::vector<EventColumns> written(threads);
  for_each_task(threads, items, [&](int64_t item, int rank) {
    if (tables[rank]) {
      rule.forget(written[rank], tables[rank].get());
    } else {
      rule.clear((tables[rank] = scratch<int64_t>(Device(), rule.table_size())).get());
    }
    const int64_t first = batch.starts()[item];
    written[rank] = all.slice(first, batch.starts()[item + 1] - first);
    rule.mark_in_turn(written[rank], tables[rank].get(), keeps.data<uint8_t>() + first);
  });
}

/// `rows` are sorted by pixel, and `firsts` tells where each pixel's start. `table` has the times from before
/// the items, or one for all pixels.
template <bool kDenoises>
TracedList mark_by_search(std::span<const Traced> given) {
  const Traced &t = given[0], &x = given[1], &y = given[2], &item = given[3], &starts = given[4];
  const Traced &rows = given[5], &firsts = given[6], &table = given[7];
  const Traced &width = given[8], &height = given[9], &duration = given[10];
  const Traced row = arange(t.size()).astype(DType::uint32);
  const Traced item_start = starts.at_clamped({item});
  const auto latest_at = [&](int right, int down) {
    const Traced column = x.astype(DType::int32) + right;
    const Traced line = y.astype(DType::int32) + down;
    const Traced first = firsts.at_clamped({line * width + column});
    const auto halve = [&](const std::array<Traced, 2>& run) {
      const Traced middle = run[0] + ((run[1] - run[0]) >> 1);
      const Traced is_earlier = rows.at_clamped({middle}) < row;
      return std::array{where(is_earlier, middle + 1, run[0]), where(is_earlier, run[1], middle)};
    };
    const Traced end = while_loop([](const auto& run) { return run[0] < run[1]; }, halve,
                                  std::array{first, firsts.at_clamped({line * width + column + 1})})[0];
    const Traced earlier = rows.at_clamped({end - 1});
    const Traced latest = where(end > first && earlier >= item_start, t.at_clamped({earlier}),
                                table.at_clamped({(line + 1) * (width + 2) + column + 1}));
    return where(column >= 0 && column < width && line >= 0 && line < height, latest, kNever);
  };
  const Traced latest = kDenoises ? maximum(maximum(latest_at(-1, 0), latest_at(1, 0)),
                                            maximum(latest_at(0, -1), latest_at(0, 1)))
                                  : latest_at(0, 0);
  return {is_recent_enough(kDenoises, latest, t, duration)};
}

void mark_items_by_search(const Recency& rule, const PackedBatch& batch, const Array& table,
                          const Array& keeps) {
  const events::Events& events = batch.events();
  const auto [width, height] = rule.sensor;
  checked_range<int64_t>(rule.name(), "the number of events on a GPU", events.size(), 1, UINT32_MAX);
  const auto new_line = [&](int64_t size, DType dtype) {
    return Array::empty({1, size}, dtype, events.device());
  };
  const auto flat = [](const Array& line) { return line.reshape({line.size()}); };
  const Array pixels = new_line(events.size(), DType::uint32);
  run_inner(
      [](std::span<const Traced> given) {
        return TracedList{given[1].astype(DType::int32) * given[2] + given[0]};
      },
      {events.x(), events.y(), width}, {flat(pixels)});
  const Array sorted = new_line(events.size(), DType::uint32);
  const Array order = new_line(events.size(), DType::int64);
  order::sort_lines(batch.device(), pixels, {sorted, order});
  const Array rows = flat(pixels);
  map_elements(rows, flat(order));

  const Array all_pixels = new_line(int64_t{width} * height + 1, DType::uint32);
  run_inner([](std::span<const Traced> given) { return TracedList{arange(given[0])}; }, {all_pixels.size()},
            {flat(all_pixels)});
  const Array firsts = new_line(all_pixels.size(), DType::uint32);
  order::search_lines(sorted, all_pixels, Side::left, firsts);
  const std::vector<uint32_t> starts(batch.starts().begin(), batch.starts().end());
  run_inner(rule.denoises ? mark_by_search<true> : mark_by_search<false>,
            {events.t(), events.x(), events.y(), batch.item_column(), batch.table_of(starts), rows,
             flat(firsts), table, width, height, rule.duration_us},
            {keeps});
}

events::Batch keep_by_recency(const Recency& rule, const events::Batch& items,
                              const std::optional<Device>& device) {
  const PackedBatch batch(rule.name(), items, device);
  return batch.apply([&] {
    const Array keeps = batch.new_column(DType::uint8);
    if (batch.device().is_gpu()) {
      mark_items_by_search(rule, batch, batch.table_of(std::vector{rule.initial()}), keeps);
    } else {
      mark_items_in_turn(rule, batch, keeps);
    }
    return Filtered{.keeps = keeps};
  });
}

}  // namespace
}  // namespace isokern::detail

namespace isokern::events {

Batch denoise(const Batch& items, int64_t filter_time_us, const FilterOptions& options) {
  return detail::keep_by_recency({true, items.sensor(), filter_time_us}, items, options.device);
}

Batch refractory(const Batch& items, int64_t period_us, const FilterOptions& options) {
  return detail::keep_by_recency({false, items.sensor(), period_us}, items, options.device);
}

Events denoise(const Events& events, int64_t filter_time_us, const FilterOptions& options) {
  return denoise(detail::batch_of(events), filter_time_us, options)[0];
}

Events refractory(const Events& events, int64_t period_us, const FilterOptions& options) {
  return refractory(detail::batch_of(events), period_us, options)[0];
}

StreamFilter::StreamFilter(bool denoises, Sensor sensor, int64_t duration_us, const FilterOptions& options)
    : denoises_(denoises), sensor_(sensor), duration_us_(duration_us), options_(options) {
  const detail::Recency rule(denoises, detail::checked_sensor(sensor.width, sensor.height), duration_us);
  latest_.resize(rule.table_size());
  rule.clear(latest_.data());
}

StreamFilter StreamFilter::denoise(Sensor sensor, int64_t filter_time_us, const FilterOptions& options) {
  return {true, sensor, filter_time_us, options};
}

StreamFilter StreamFilter::refractory(Sensor sensor, int64_t period_us, const FilterOptions& options) {
  return {false, sensor, period_us, options};
}

Events StreamFilter::operator()(const Events& chunk) {
  using detail::EventColumns;
  const detail::Recency rule(denoises_, sensor_, duration_us_);
  if (chunk.sensor() != sensor_) {
    throw InvalidArgument(fmt::format("{}: the chunk is of a {}x{} sensor, and the filter of a {}x{} one",
                                      rule.name(), chunk.sensor().width, chunk.sensor().height, sensor_.width,
                                      sensor_.height));
  }
  const Batch items = detail::batch_of(chunk);
  const detail::PackedBatch batch(rule.name(), items, options_.device);
  return batch.apply([&] {
    const Array keeps = batch.new_column(DType::uint8);
    if (batch.device().is_gpu()) {
      detail::mark_items_by_search(rule, batch, batch.table_of(latest_), keeps);
      const Events host = chunk.to(Device());
      const EventColumns events = EventColumns::of(host);
      for (int64_t row = 0; row < events.count; ++row) latest_[rule.place_of(events, row)] = events.t[row];
    } else {
      rule.mark_in_turn(EventColumns::of(batch.events()), latest_.data(), keeps.data<uint8_t>());
    }
    return detail::Filtered{.keeps = keeps};
  })[0];
}

}  // namespace isokern::events
