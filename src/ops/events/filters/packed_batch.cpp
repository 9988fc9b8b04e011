#include "ops/events/filters/packed_batch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/no_events.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "ops/events/columns.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/order/lines.hpp"
#include "ops/order/select/selection.hpp"

namespace isokern::detail {
namespace {

std::vector<int64_t> packed_starts(const events::Batch& items) {
  std::vector<int64_t> starts = {0};
  for (const events::Rows& rows : items.rows()) starts.push_back(starts.back() + rows.size());
  return starts;
}

bool lie_end_to_end(const events::Batch& items) {
  const auto are_apart = [](const events::Rows& a, const events::Rows& b) { return a.end != b.begin; };
  return &items.stream_of(0) == &items.stream_of(items.size() - 1) &&
         std::ranges::adjacent_find(items.rows(), are_apart) == items.rows().end();
}

events::Events packed_events(const events::Batch& items, const Device& memory) {
  if (items.size() == 0) return no_events(items.sensor(), memory);
  if (lie_end_to_end(items))
    return items.stream_of(0).slice(items.rows().front().begin, items.rows().back().end).to(memory);
  std::vector<events::Events> parts;
  parts.reserve(items.size());
  for (int64_t item = 0; item < items.size(); ++item) parts.push_back(items[item]);
  return events::concatenate(parts).to(memory);
}

/// How many of the ascending `values` are before each limit, or at it too.
Array count_sorted(const Array& values, const Array& limits, Side side, DType dtype) {
  Array counts = Array::zeros(limits.shape(), dtype, limits.device());
  const auto as_line = [](const Array& vector) { return vector.reshape({1, vector.size()}); };
  if (values.size() > 0) order::search_lines(as_line(values), as_line(limits), side, as_line(counts));
  return counts;
}

}  // namespace

PackedBatch::PackedBatch(std::string_view operation, const events::Batch& items,
                         const std::optional<Device>& device, bool allows_off_sensor)
    : operation_(operation),
      items_(items),
      device_(choose_device(device, items.device(), {})),
      starts_(packed_starts(items)),
      events_(packed_events(items, memory_of(device_))) {
  if (!allows_off_sensor && events_.size() > 0) refuse_off_sensor();
}

void PackedBatch::refuse_off_sensor() const {
  const auto is_off_sensor = [](std::span<const Traced> given) {
    return given[0].astype(DType::int32) >= given[2] || given[1].astype(DType::int32) >= given[3];
  };
  using IsOffSensor = decltype(is_off_sensor);
  const auto [width, height] = events_.sensor();
  const Array any = Array::empty({}, DType::int32, events_.device());
  run_inner(
      [](std::span<const Traced> given) {
        return TracedList{max(IsOffSensor()(given).astype(DType::int32))};
      },
      {events_.x(), events_.y(), width, height}, {any});
  if (any.item<int32_t>() == 0) return;
  const events::Events host = events_.to(Device());
  int64_t row = 0;
  while (host.x().data<uint16_t>()[row] < width && host.y().data<uint16_t>()[row] < height) ++row;
  const int64_t item = std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  throw InvalidArgument(fmt::format("{}{}: {}; give the right size, or crop the events to the sensor first",
                                    operation_, items_.size() > 1 ? fmt::format(", item {}", item) : "",
                                    describe_off_sensor(host, row, row - starts_[item])));
}

Array PackedBatch::item_column() const {
  const int64_t size = events_.size();
  if (items_.size() == 1) return Array::zeros({1}, DType::int32, events_.device()).broadcast_to({size});
  if (device_.is_gpu()) {
    const Array rows = new_column(DType::int64);
    run_inner([](std::span<const Traced> given) { return TracedList{arange(given[0])}; }, {size}, {rows});
    return count_sorted(table_of(starts_).slice(1, items_.size()), rows, Side::right, DType::int32);
  }
  Array column = new_column(DType::int32);
  for (int32_t item = 0; item < items_.size(); ++item)
    std::fill(column.data<int32_t>() + starts_[item], column.data<int32_t>() + starts_[item + 1], item);
  return column;
}

void PackedBatch::expect_for_each_item(std::string_view option, size_t values) const {
  if (values == 1 || static_cast<int64_t>(values) == items_.size()) return;
  throw InvalidArgument(
      fmt::format("{}: {} has {} values for {} items", operation_, option, values, items_.size()));
}

events::Batch PackedBatch::unpack(const Filtered& filtered) const {
  const Device& home = items_.device();
  std::vector<int64_t> starts = starts_;
  std::optional<order::Selection> kept;
  if (filtered.keeps) {
    kept.emplace(operation_, device_, *filtered.keeps);
    starts =
        items_.size() == 1
            ? std::vector<int64_t>{0, kept->count()}
            : count_sorted(kept->indices(), table_of(starts_), Side::left, DType::int64).to_vector<int64_t>();
  }
  const auto column = [&](const std::optional<Array>& written, const Array& old) {
    if (written && !kept) return written->to(home);
    Array result = Array::empty({starts.back()}, old.dtype(), home);
    if (kept) {
      kept->take(written.value_or(old), result);
    } else {
      copy(result, old);
    }
    return result;
  };
  std::vector<events::Rows> rows(items_.size());
  for (size_t item = 0; item < rows.size(); ++item) rows[item] = {starts[item], starts[item + 1]};
  return items_.with_rows({KnownPolarity{}, column(filtered.t, events_.t()), column(filtered.x, events_.x()),
                           column(filtered.y, events_.y()), column(filtered.p, events_.p()),
                           filtered.sensor.value_or(events_.sensor())},
                          std::move(rows));
}

}  // namespace isokern::detail
