#include <fmt/format.h>

#include <algorithm>

#include "core/checked_range.hpp"
#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/events/filters.hpp"
#include "isokern/events/representations.hpp"
#include "isokern/reduce.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/events/filters/packed_batch.hpp"
#include "ops/events/summary.hpp"
#include "ops/events/tuning.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::events {
namespace {

double checked_rate(double rate_hz) {
  return detail::checked_range("hot_pixels", "rate_hz", rate_hz, 0.0, 1e12);
}

/// The most events of a pixel that is not hot.
int64_t most_events(double rate_hz, const detail::TimeRange& times) {
  double most = 0;
  detail::with_standard_floats(
      [&] { most = rate_hz * static_cast<double>(static_cast<uint64_t>(times.last) - times.first) * 1e-6; });
  return static_cast<int64_t>(std::clamp(most, 1.0, 0x1p62));
}

detail::TimeRange extreme_times(const Events& events, const std::optional<Device>& device) {
  if (events.size() == 0) return {};
  return {min(events.t(), {.device = device}).item<int64_t>(),
          max(events.t(), {.device = device}).item<int64_t>()};
}

Array pixels_above(const Array& counts, int64_t most) {
  const std::vector<int64_t> cells = counts.to_vector<int64_t>();
  const int64_t width = counts.shape()[2];
  std::vector<int64_t> found;
  for (int64_t pixel = 0; pixel < std::ssize(cells); ++pixel) {
    if (cells[pixel] > most) found.insert(found.end(), {pixel % width, pixel / width});
  }
  return Array::from(found).reshape({std::ssize(found) / 2, 2});
}

detail::TracedList is_not_hot(std::span<const Traced> given) {
  const Traced &x = given[0], &y = given[1], &counts = given[4], &most = given[5];
  const Traced item = given[2] - given[3];
  return {counts.at_clamped({item, 0, y, x}) <= most.at_clamped({item})};
}

}  // namespace

Batch hot_pixels(const Batch& items, double rate_hz, const FilterOptions& options) {
  checked_rate(rate_hz);
  const detail::PackedBatch batch("hot_pixels", items, options.device);
  return batch.apply([&] {
    const std::vector<int64_t>& starts = batch.starts();
    const Array keeps = batch.new_column(DType::uint8);
    const Array item_column = batch.item_column();
    const int64_t group = std::max<int64_t>(
        detail::tuning::events::kCountedPixels / items.sensor().width / items.sensor().height, 1);
    for (int64_t first = 0; first < items.size(); first += group) {
      const int64_t end = std::min(first + group, items.size());
      if (starts[first] == starts[end]) continue;
      std::vector<Rows> rows;
      std::vector<int64_t> most;
      for (int64_t item = first; item < end; ++item) {
        rows.push_back({starts[item], starts[item + 1]});
        most.push_back(most_events(
            rate_hz, extreme_times(batch.events().slice(starts[item], starts[item + 1]), batch.device())));
      }
      const auto part = [&](const Array& column) { return column.slice(starts[first], starts[end]); };
      const DType dtype = batch.events().size() <= INT32_MAX ? DType::int32 : DType::int64;
      detail::run_inner(is_not_hot,
                        {part(batch.events().x()), part(batch.events().y()), part(item_column), first,
                         count(Batch(batch.events(), rows), {.dtype = dtype, .device = batch.device()}),
                         batch.table_of(most)},
                        {part(keeps)});
    }
    return detail::Filtered{.keeps = keeps};
  });
}

Array find_hot_pixels(const Events& events, double rate_hz, const FilterOptions& options) {
  const int64_t most = most_events(checked_rate(rate_hz), extreme_times(events, options.device));
  return pixels_above(count(events, {.device = options.device}), most);
}

Array find_hot_pixels(Source& source, double rate_hz, const FilterOptions& options) {
  checked_rate(rate_hz);
  detail::TimeRange times;
  source.rewind();
  while (const std::optional<Events> chunk = source.next())
    times.include(extreme_times(*chunk, options.device));
  return pixels_above(count(source, {.device = options.device}), most_events(rate_hz, times));
}

Batch drop_pixels(const Batch& items, const Array& pixels, const FilterOptions& options) {
  if (pixels.size() > 0 &&
      (pixels.rank() != 2 || pixels.shape()[1] != 2 || !detail::is_integral(pixels.dtype()))) {
    throw InvalidArgument(
        fmt::format("drop_pixels: the pixels must be integers of shape (pixels, 2), not {} of shape {}",
                    dtype_name(pixels.dtype()), detail::format_shape(pixels.shape())));
  }
  const int64_t width = items.sensor().width;
  const int64_t height = items.sensor().height;
  const Array is_dropped = Array::zeros({height, width}, DType::uint8);
  const std::vector<int64_t> places = detail::cast(pixels, DType::int64, true).to_vector<int64_t>();
  for (size_t k = 0; k < places.size(); k += 2) {
    const auto x = detail::checked_range<int64_t>("drop_pixels", "x", places[k], 0, width - 1);
    const auto y = detail::checked_range<int64_t>("drop_pixels", "y", places[k + 1], 0, height - 1);
    is_dropped.data<uint8_t>()[y * width + x] = 1;
  }
  const detail::PackedBatch batch("drop_pixels", items, options.device);
  return batch.apply([&] {
    const Events& events = batch.events();
    const Array keeps = batch.new_column(DType::uint8);
    detail::run_inner(
        [](std::span<const Traced> given) {
          return detail::TracedList{given[2].at_clamped({given[1], given[0]}) == 0};
        },
        {events.x(), events.y(), is_dropped.to(events.device())}, {keeps});
    return detail::Filtered{.keeps = keeps};
  });
}

Events hot_pixels(const Events& events, double rate_hz, const FilterOptions& options) {
  return hot_pixels(detail::batch_of(events), rate_hz, options)[0];
}

Events drop_pixels(const Events& events, const Array& pixels, const FilterOptions& options) {
  return drop_pixels(detail::batch_of(events), pixels, options)[0];
}

}  // namespace isokern::events
