#include "ops/events/rendering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/placement.hpp"
#include "core/warning.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/events/batch/group.hpp"
#include "ops/events/columns.hpp"
#include "ops/events/tuning.hpp"
#include "ops/output.hpp"

namespace isokern::detail {
namespace {

using events::Batch;
using events::Events;

int64_t events_in(const Batch& batch) {
  int64_t total = 0;
  for (const events::Rows& rows : batch.rows()) total += rows.size();
  return total;
}

/// A core scatters each event, and writes the output once.
Demand demand_of(const Batch& batch, int64_t item_bytes) {
  constexpr int64_t kEventBytes = 13;
  const int64_t count = events_in(batch);
  const int64_t output_bytes = batch.size() * item_bytes;
  return {.work = {count * kEventBytes + output_bytes,
                   static_cast<double>(count) * tuning::events::kEventNs +
                       static_cast<double>(output_bytes) * tuning::events::kOutputByteNs,
                   output_bytes}};
}

/// Has `fill` write the cells on the working device and tell how many events it saw, and takes them to
/// `target`.
void deliver(const GridSpec& grid_spec, const Device& device, const Array& target,
             FunctionRef<int64_t(const Array&)> fill) {
  const bool there = target.device() == memory_of(device);
  const Array written = there ? target : Array::empty(target.shape(), target.dtype(), device);
  if (grid_spec.converts_cells()) {
    Shape shape = target.shape();
    shape[1] = grid_spec.binning.channels;
    const Array cells = Array::empty(shape, grid_spec.binning.dtype, device);
    grid_spec.convert_cells(device, cells, fill(cells), written);
  } else {
    fill(written);
  }
  copy(target, written);
}

/// The items from `first` that can share a kernel's arguments, among which is the decay of their span.
int64_t end_of_one_span(const Batch& items, int64_t first, int64_t end) {
  const std::optional<int64_t> span_us = items.window_of(first).span_us;
  int64_t item = first;
  while (item < end && items.window_of(item).span_us == span_us) ++item;
  return item;
}

}  // namespace

Rendering::Rendering(const GridSpec& grid_spec, const events::Input& input,
                     const std::optional<Device>& device)
    : grid_spec_(grid_spec),
      source_(input.source_),
      hook_(input.hook_),
      on_warning_(input.on_warning_),
      items_(input.batch_),
      is_batch_(items_) {
  if (input.events_ != nullptr) items_.emplace(std::vector{*input.events_});
  if (items_) home_ = items_->device();
  const int64_t bytes =
      grid_spec_.output_channels() * grid_spec_.binning.pixels() * itemsize(grid_spec_.output_dtype());
  device_ = choose_device(device, home_, items_ ? demand_of(*items_, bytes) : Demand{});
}

EventsSpec Rendering::spec_of(const events::Input& input) {
  if (input.batch_) return {input.batch_->sensor(), input.batch_->size()};
  return {input.events_ != nullptr ? input.events_->sensor() : input.source_->sensor()};
}

Array Rendering::run(const ArraySpec& result, const std::optional<Array>& out) const {
  if (hook_ != nullptr) return hook_->run(grid_spec_, device_, out);
  Output output(grid_spec_.operation, out, result, home_);
  if (out && items_) forbid_overlap(output, *items_);
  run(output.target());
  return std::move(output).finish();
}

void Rendering::run(const Array& output) const {
  const Array target = output.reshape({items_ ? items_->size() : 1, grid_spec_.output_channels(),
                                       grid_spec_.binning.height, grid_spec_.binning.width});
  if (!items_) {
    write_sums(accumulate(grid_spec_for(0), *source_, device_), device_, target);
  } else if (!is_batch_ && home_ != device_ && events_in(*items_) >= tuning::events::kFewestStreamedEvents) {
    // A Grid takes events while they are still being uploaded.
    render_alone(*items_, 0, device_, target);
  } else if (device_.is_gpu()) {
    render_on_gpu(*items_, target);
  } else {
    render_on_cpu(*items_, target);
  }
}

void Rendering::warn_if_missed(const TimeRange& times) const {
  const bool missed =
      grid_spec_.t_start > times.last || (grid_spec_.t_end && *grid_spec_.t_end <= times.first);
  if (!missed || times.is_empty() || is_batch_ || window_of(0) != events::Window{}) return;
  send_warning(on_warning_,
               fmt::format("{}: t_start and t_end leave out every event; their times are from {} to {} us",
                           grid_spec_.operation, times.first, times.last));
}

void Rendering::write_sums(const Accumulated& sums, const Device& device, const Array& target) const {
  const int64_t result_bytes = target.size_bytes() * (items_ ? items_->size() : 1);
  const bool is_past_cache =
      !grid_spec_.converts_cells() &&
      result_bytes > tuning::events::kCachedGridBytes *
                         threads_for(device_, result_bytes, tuning::events::kCachedGridBytes / 2);
  warn_if_missed(sums.summary.times);
  deliver(grid_spec_, device, target, [&](const Array& cells) {
    sums.grid->write(cells.raw_data(), is_past_cache);
    return sums.events;
  });
}

void Rendering::render_alone(const Batch& items, int64_t item, const Device& device,
                             const Array& target) const {
  write_sums(accumulate(grid_spec_for(item), items[item], device), device, target);
}

void Rendering::render_on_cpu(const Batch& items, const Array& target) const {
  static const Device serial("serial");
  const int threads = threads_for(device_, target.size() + tuning::events::kCellsPerEvent * events_in(items),
                                  tuning::events::kGrainCells);
  // An item to a thread needs no merging. Other threads would not be on the caller's stream, though.
  const bool by_item =
      2 * items.size() > threads && items.size() > 1 && !home_.is_gpu() && !target.device().is_gpu();
  for_each_task(by_item ? threads : 1, items.size(), [&](int64_t item, int) {
    render_alone(items, item, by_item ? serial : device_, target.slice(item, item + 1));
  });
}

void Rendering::render_on_gpu(const Batch& items, const Array& target) const {
  const bool in_place = target.device() == device_ && !grid_spec_.converts_cells();
  for (int64_t first = 0; first < items.size();) {
    InterruptScope::poll();
    const int64_t end =
        end_of_one_span(items, first, end_of_group(items, first, grid_spec_.binning, device_, in_place));
    if (end > first) {
      render_group(items, first, end, target.slice(first, end));
    } else {
      render_alone(items, first, device_, target.slice(first, first + 1));
    }
    first = std::max(end, first + 1);
  }
}

void Rendering::render_group(const Batch& all, int64_t first, int64_t end, const Array& target) const {
  const Batch items = end - first == all.size() ? all : all.slice(first, end);
  std::vector<GridSpec> grid_specs;
  std::vector<AxisRule> axes;
  grid_specs.reserve(items.size());
  axes.reserve(items.size());
  for (int64_t item = 0; item < items.size(); ++item)
    axes.push_back(grid_specs.emplace_back(grid_spec_.over(items.window_of(item))).axis_rule());
  std::unique_ptr<PendingSummaries> pending;
  deliver(grid_spec_, device_, target, [&](const Array& cells) {
    pending = start_group(items, grid_specs[0].binning, axes, cells);
    return events_in(items);
  });

  const std::vector<Summary> summaries = pending->wait();
  for (int64_t item = 0; item < items.size(); ++item) {
    const Summary& summary = summaries[item];
    if (const int64_t row = summary.first_off_sensor; row != INT64_MAX && !grid_spec_.drops_off_sensor)
      grid_spec_for(first + item).refuse_event(items[item], row, row);
    if (records_hold(summary.times)) {
      grid_spec_.check_capacity(grid_specs[item].plan(summary.times), items.rows()[item].size());
      warn_if_missed(summary.times);
    } else {
      render_alone(all, first + item, device_, target.slice(item, item + 1));
    }
  }
}

}  // namespace isokern::detail
