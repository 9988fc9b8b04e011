#include <fmt/format.h>

#include <algorithm>

#include "core/checked_range.hpp"
#include "core/dtypes.hpp"
#include "core/sensor.hpp"
#include "core/text.hpp"
#include "isokern/detail/math/arithmetic.hpp"
#include "isokern/detail/math/quotients.hpp"
#include "isokern/events/filters.hpp"
#include "ops/events/filters/packed_batch.hpp"
#include "ops/fuse/inner.hpp"

// The filters that move events to other pixels.
namespace isokern::events {
namespace {

using detail::Filtered;
using detail::PackedBatch;
using detail::TracedList;
using Operands = std::span<const Traced>;

TracedList mirrored(Operands given) {
  const Traced &values = given[0], &item = given[1], &is_flipped = given[2], &last = given[3];
  return {where(is_flipped.at_clamped({item}) != 0, last - values.astype(DType::int32), values)};
}

TracedList inverted(Operands given) {
  const Traced &p = given[0], &item = given[1], &is_flipped = given[2];
  return {(p > 0) != (is_flipped.at_clamped({item}) != 0)};
}

/// The coordinates, and whether they are on a sensor of that size.
TracedList within(const Traced& x, const Traced& y, const Traced& width, const Traced& height) {
  return {x, y, x >= 0 && x < width && y >= 0 && y < height};
}

TracedList cropped(Operands given) {
  const Traced &x = given[0], &y = given[1], &item = given[2], &left = given[3], &top = given[4];
  return within(x - left.at_clamped({item}), y - top.at_clamped({item}), given[5], given[6]);
}

TracedList remapped(Operands given) {
  const Traced &x = given[0], &y = given[1], &table = given[2];
  return within(table.at_clamped({y, x, 0}), table.at_clamped({y, x, 1}), given[3], given[4]);
}

/// -1 stands for all that is off every sensor.
Traced whole_coordinate(const Traced& value, DType /*to*/) {
  if (!detail::is_float(value.dtype()))
    return where(value >= 0 && value < UINT16_MAX, value.astype(DType::int32), -1);
  const Traced whole = rint(detail::is_half(value.dtype()) ? value.astype(DType::float32) : value);
  return where(!isnan(value) && whole >= 0 && whole < UINT16_MAX, whole, -1).astype(DType::int32);
}

Filtered moved_within(const PackedBatch& batch, detail::InnerFunction move,
                      std::initializer_list<detail::Argument> arguments) {
  const Array x = batch.new_column(DType::uint16);
  const Array y = batch.new_column(DType::uint16);
  const Array keeps = batch.new_column(DType::uint8);
  detail::run_inner(move, arguments, {x, y, keeps});
  return {.x = x, .y = y, .keeps = keeps};
}

/// Each coordinate is multiplied by a side of `times`, and divided by that of `over`.
Batch scaled(const Batch& items, Sensor times, Sensor over, Sensor size, const FilterOptions& options) {
  const PackedBatch batch("downsample", items, options.device);
  const auto scale = [&](const Array& column, int factor, int divisor) {
    Array result = batch.new_column(DType::uint16);
    detail::run_inner(
        [](Operands given) {
          return TracedList{floor_divide(given[0].astype(DType::uint32) * given[1], given[2])};
        },
        {column, factor, divisor}, {result});
    return result;
  };
  const auto filter = [&] {
    return Filtered{.x = scale(batch.events().x(), times.width, over.width),
                    .y = scale(batch.events().y(), times.height, over.height)};
  };
  return batch.apply(filter, size);
}

}  // namespace

Batch flip(const Batch& items, const FlipOptions& options) {
  const PackedBatch batch("flip", items, options.device);
  const std::vector<bool> where = options.where.value_or(std::vector{true});
  batch.expect_for_each_item("where", where.size());
  return batch.apply([&] {
    const Events& events = batch.events();
    const Array item = batch.item_column();
    const Array is_flipped = batch.table_of(std::vector<int32_t>(where.begin(), where.end()));
    const auto flipped = [&](bool is_wanted, detail::InnerFunction rule, const Array& column, int side) {
      if (!is_wanted) return std::optional<Array>();
      const Array result = batch.new_column(column.dtype());
      detail::run_inner(rule, {column, item, is_flipped, side - 1}, {result});
      return std::optional(result);
    };
    return Filtered{.x = flipped(options.x, mirrored, events.x(), events.sensor().width),
                    .y = flipped(options.y, mirrored, events.y(), events.sensor().height),
                    .p = flipped(options.p, inverted, events.p(), 2)};
  });
}

Batch crop(const Batch& items, Sensor size, const CropOptions& options) {
  const auto [width, height] = items.sensor();
  detail::checked_range("crop", "the width", size.width, 1, width);
  detail::checked_range("crop", "the height", size.height, 1, height);
  for (const int left : options.left) detail::checked_range("crop", "left", left, 0, width - size.width);
  for (const int top : options.top) detail::checked_range("crop", "top", top, 0, height - size.height);
  const PackedBatch batch("crop", items, options.device, true);
  batch.expect_for_each_item("left", options.left.size());
  batch.expect_for_each_item("top", options.top.size());
  const auto filter = [&] {
    return moved_within(batch, cropped,
                        {batch.events().x(), batch.events().y(), batch.item_column(),
                         batch.table_of(options.left), batch.table_of(options.top), size.width, size.height});
  };
  return batch.apply(filter, size);
}

Batch downsample(const Batch& items, int factor, const FilterOptions& options) {
  detail::checked_range<int>("downsample", "the factor", factor, 1, UINT16_MAX);
  const auto side = [&](int old) { return (old + factor - 1) / factor; };
  return scaled(items, {1, 1}, {factor, factor}, {side(items.sensor().width), side(items.sensor().height)},
                options);
}

Batch downsample(const Batch& items, Sensor size, const FilterOptions& options) {
  detail::checked_range("downsample", "the width", size.width, 1, items.sensor().width);
  detail::checked_range("downsample", "the height", size.height, 1, items.sensor().height);
  return scaled(items, size, items.sensor(), size, options);
}

Batch remap(const Batch& items, const Array& table, const RemapOptions& options) {
  const Shape shape{items.sensor().height, items.sensor().width, 2};
  if (table.shape() != shape || detail::is_complex(table.dtype()) || table.dtype() == DType::boolean) {
    throw InvalidArgument(fmt::format("remap: the table must be real numbers of shape {}, not {} of shape {}",
                                      detail::format_shape(shape), dtype_name(table.dtype()),
                                      detail::format_shape(table.shape())));
  }
  const Sensor given = options.size.value_or(items.sensor());
  const Sensor size = detail::checked_sensor(given.width, given.height);
  const PackedBatch batch("remap", items, options.device);
  const auto filter = [&] {
    // Rounded where it is, since the device may lack its precision.
    const Array whole = Array::empty(shape, DType::int32, table.device());
    detail::map_elements(whole, table, whole_coordinate);
    const Events& events = batch.events();
    return moved_within(batch, remapped,
                        {events.x(), events.y(), whole.to(events.device()), size.width, size.height});
  };
  return batch.apply(filter, size);
}

Events flip(const Events& events, const FlipOptions& options) {
  return flip(detail::batch_of(events), options)[0];
}

Events crop(const Events& events, Sensor size, const CropOptions& options) {
  return crop(detail::batch_of(events), size, options)[0];
}

Events downsample(const Events& events, int factor, const FilterOptions& options) {
  return downsample(detail::batch_of(events), factor, options)[0];
}

Events downsample(const Events& events, Sensor size, const FilterOptions& options) {
  return downsample(detail::batch_of(events), size, options)[0];
}

Events remap(const Events& events, const Array& table, const RemapOptions& options) {
  return remap(detail::batch_of(events), table, options)[0];
}

}  // namespace isokern::events
