#include "isokern/events/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "isokern/sorting.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/events/filters/packed_batch.hpp"
#include "ops/events/summary.hpp"
#include "ops/events/windows/search.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::events {
namespace {

/// The indices are int64, in range, and beside the values.
Array taken(const Array& values, const Array& indices) {
  Array result = Array::empty(indices.shape(), values.dtype(), values.device());
  const auto gather = [](std::span<const Traced> given) {
    return detail::TracedList{
        given[0].at_clamped({where(given[1] < 0, given[1] + given[0].size(), given[1])})};
  };
  if (indices.size() > 0) detail::run_inner(gather, {values, indices}, {result});
  return result;
}

Events gathered(const detail::PackedBatch& batch, const Array& indices, const Events& like) {
  const Events& events = batch.events();
  const auto column = [&](const Array& values) { return taken(values, indices).to(like.device()); };
  return {detail::KnownPolarity{}, column(events.t()), column(events.x()), column(events.y()),
          column(events.p()),      like.sensor(),      like.window()};
}

}  // namespace

Events compress(const Array& mask, const Events& events, const TableOptions& options) {
  if (mask.shape() != Shape{events.size()}) {
    throw InvalidArgument(fmt::format("events: a mask of shape {} does not fit {} events",
                                      detail::format_shape(mask.shape()), events.size()));
  }
  const Batch items = detail::batch_of(events);
  return detail::PackedBatch("compress", items, options.device, true).apply([&] {
    return detail::Filtered{.keeps = mask};
  })[0];
}

Events take(const Events& events, const Array& indices, const TableOptions& options) {
  if (indices.rank() != 1 || (indices.size() > 0 && !detail::is_integral(indices.dtype()))) {
    throw InvalidArgument(fmt::format("events: indices must be a vector of integers, not {} of shape {}",
                                      dtype_name(indices.dtype()), detail::format_shape(indices.shape())));
  }
  const Batch items = detail::batch_of(events);
  const detail::PackedBatch batch("take", items, options.device, true);
  const Array rows = detail::cast(indices, DType::int64, true).to(batch.events().device());
  for (const Op op : {Op::min, Op::max}) {
    if (rows.size() == 0) break;
    const auto index = reduce(rows, op, {.device = batch.device()}).item<int64_t>();
    if (index < -events.size() || index >= events.size())
      throw InvalidArgument(fmt::format("events: there is no row {} among {}", index, events.size()));
  }
  return gathered(batch, rows, events);
}

Events sorted(const Events& events, const TableOptions& options) {
  const Batch items = detail::batch_of(events);
  const detail::PackedBatch batch("sorted", items, options.device, true);
  Events result = gathered(batch, argsort(batch.events().t(), {.device = batch.device()}), events);
  detail::TimeOrder::note(result);
  return result;
}

Batch sorted(const Batch& items, const TableOptions& options) {
  const detail::PackedBatch batch("sorted", items, options.device, true);
  return batch.apply([&] {
    const SortOptions on_device{.device = batch.device()};
    const Array by_time = argsort(batch.events().t(), on_device);
    const Array by_item = argsort(taken(batch.item_column(), by_time), on_device);
    const Events events = gathered(batch, taken(by_time, by_item), batch.events());
    return detail::Filtered{events.t(), events.x(), events.y(), events.p()};
  });
}

Events replace(const Events& events, const Replacement& replacement) {
  const Events replaced(replacement.t.value_or(events.t()), replacement.x.value_or(events.x()),
                        replacement.y.value_or(events.y()), replacement.p.value_or(events.p()),
                        replacement.sensor.value_or(events.sensor()));
  return replacement.t ? replaced : replaced.with_window(events.window());
}

Array to_array(const Events& events) {
  constexpr int64_t kRecordBytes = 13;
  const Events host = events.to(Device());
  const auto columns = detail::EventColumns::of(host);
  Array records = Array::empty({columns.count, kRecordBytes}, DType::uint8);
  auto* record = records.data<uint8_t>();
  for (int64_t row = 0; row < columns.count; ++row, record += kRecordBytes) {
    if ((columns.x[row] | columns.y[row]) > INT16_MAX) {
      throw InvalidArgument(fmt::format("to_array: event {} is at x {}, y {}, and tonic's records end at {}",
                                        row, columns.x[row], columns.y[row], INT16_MAX));
    }
    std::memcpy(record, columns.x + row, 2);
    std::memcpy(record + 2, columns.y + row, 2);
    std::memcpy(record + 4, columns.t + row, 8);
    record[12] = columns.p[row] > 0 ? 1 : 0;
  }
  return records;
}

}  // namespace isokern::events
