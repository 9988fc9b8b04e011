#include "isokern/events/representations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/dtypes.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/events/grid/accumulate.hpp"
#include "ops/output.hpp"

namespace isokern::events {
namespace {

using detail::Binning;
using detail::TimeRange;

constexpr int kMostBins = 65536;
constexpr int64_t kMostCells = int64_t{1} << 30;

/// Events in memory, as a Source of one chunk.
class SingleChunk final : public Source {
 public:
  explicit SingleChunk(const Events& events) : events_(events) {}

  Sensor sensor() const override { return events_.sensor(); }
  std::optional<Events> next() override {
    return std::exchange(taken_, true) ? std::nullopt : std::optional(events_);
  }
  void rewind() override { taken_ = false; }

  const Events& events() const { return events_; }

 private:
  const Events& events_;
  bool taken_ = false;
};

/// What all representations do alike: the checks, the choice of device and the output.
class Rendering {
 public:
  template <class Options>
  Rendering(std::string_view operation, Source& source, const Options& options, int channels, DType dtype)
      : operation_(operation),
        source_(source),
        drops_(options.out_of_range == OutOfRange::drop),
        binning_{.width = source.sensor().width,
                 .height = source.sensor().height,
                 .channels = channels,
                 .accepted = {options.t_start.value_or(INT64_MIN), options.t_end.value_or(INT64_MAX)}},
        device_(detail::choose_device(options.device, home(), demand())),
        output_(operation, options.out, checked_shape(), dtype, home()) {
    if (binning_.accepted.is_empty()) {
      throw InvalidArgument(fmt::format("{}: t_start {} is after t_end {}", operation,
                                        binning_.accepted.first, binning_.accepted.last));
    }
    if (const Events* events = in_memory()) {
      for (const Array* column : {&events->t(), &events->x(), &events->y(), &events->p()})
        output_.forbid_overlap(*column);
    }
  }

  const Device& device() const { return device_; }
  /// The grid's size and the caller's time limits.
  const Binning& binning() const { return binning_; }

  detail::Accumulation::Result accumulate(bool needs_times,
                                          detail::FunctionRef<Binning(const TimeRange&)> plan) const {
    return detail::Accumulation{operation_, source_, device_, drops_, needs_times, plan}.run();
  }

  /// Has `write` fill an array on the working device, and delivers that.
  Array deliver(detail::FunctionRef<void(const Array&)> write) && {
    const Array& target = output_.target();
    const bool there = target.device() == detail::memory_of(device_);
    const Array written = there ? target : Array::empty(target.shape(), target.dtype(), device_);
    write(written);
    copy(target, written);
    return std::move(output_).finish();
  }

 private:
  const Events* in_memory() const {
    const auto* single = dynamic_cast<const SingleChunk*>(&source_);
    return single != nullptr ? &single->events() : nullptr;
  }

  Device home() const { return in_memory() != nullptr ? in_memory()->device() : Device(); }

  /// A few threads scatter more slowly than they upload, once there are enough events to repay the download.
  detail::Demand demand() const {
    constexpr int64_t kFewestEvents = 1 << 22;
    constexpr int kMostThreads = 6;
    constexpr int64_t kEventBytes = 13;
    const int64_t count = in_memory() != nullptr ? in_memory()->size() : 0;
    const bool repays =
        count >= std::max(kFewestEvents, binning_.channels * binning_.pixels()) && threads() <= kMostThreads;
    return {.upload_bytes = repays ? count * kEventBytes : 0};
  }

  Shape checked_shape() const {
    const Shape shape{binning_.channels, binning_.height, binning_.width};
    if (binning_.channels * binning_.pixels() > kMostCells) {
      throw InvalidArgument(fmt::format("{}: an output of shape {} is too large; the limit is {} cells",
                                        operation_, detail::format_shape(shape), kMostCells));
    }
    return shape;
  }

  std::string_view operation_;
  Source& source_;
  bool drops_;
  Binning binning_;
  Device device_;
  detail::Output output_;
};

DType count_dtype(std::string_view operation, const CountOptions& options) {
  const DType dtype = options.dtype.value_or(options.normalize ? DType::uint8 : DType::uint64);
  if (options.normalize ? dtype != DType::uint8 : itemsize(dtype) < 4) {
    throw InvalidArgument(
        fmt::format("{}: {}, not {}", operation,
                    options.normalize ? "normalised counts are uint8" : "counts need a 32- or 64-bit dtype",
                    dtype_name(dtype)));
  }
  return dtype;
}

Array count_channels(std::string_view operation, Source& source, const CountOptions& options, int channels) {
  const DType dtype = count_dtype(operation, options);
  Rendering rendering(operation, source, options, channels, dtype);
  Binning binning = rendering.binning();
  binning.counts = true;
  const auto counted = rendering.accumulate(false, [&](const TimeRange&) { return binning; });
  if (itemsize(dtype) == 4 && !detail::is_float(dtype) && counted.events > INT32_MAX) {
    throw InvalidArgument(fmt::format("{}: {} events could overflow {}; use a 64-bit dtype", operation,
                                      counted.events, dtype_name(dtype)));
  }
  const Device device = rendering.device();
  return std::move(rendering).deliver([&](const Array& output) {
    if (dtype == DType::uint64 || dtype == DType::int64) return counted.grid->write(output.raw_data());
    const Array counts = Array::empty(output.shape(), DType::uint64, device);
    counted.grid->write(counts.raw_data());
    if (options.normalize) return detail::normalize_counts(output, counts, device);
    detail::convert_counts(output, counts);
  });
}

int checked_bins(const VoxelOptions& options) {
  constexpr std::array kDefaultBins = {9, 5, 10};
  const int bins = options.bins.value_or(kDefaultBins.at(static_cast<size_t>(options.convention)));
  if (bins < 1 || bins > kMostBins) {
    throw InvalidArgument(fmt::format("voxel_grid: bins must be from 1 to {}, not {}", kMostBins, bins));
  }
  if (options.window_us < 1) {
    throw InvalidArgument(
        fmt::format("voxel_grid: the window must be at least 1 us, not {}", options.window_us));
  }
  return bins;
}

/// Lays the bins over the time axis, given the range of the events' times.
Binning plan_voxels(Binning binning, const VoxelOptions& options, const TimeRange& times) {
  const bool windowed = options.convention == Convention::eventcv;
  TimeRange& accepted = binning.accepted;
  accepted.last = options.t_end.value_or(times.last);
  if (!windowed) accepted.first = options.t_start.value_or(times.first);
  const uint64_t range = accepted.is_empty() ? 0 : static_cast<uint64_t>(accepted.last) - accepted.first;
  const uint64_t span = windowed ? options.window_us : std::max<uint64_t>(range, 1);
  binning.steps = options.convention == Convention::tonic ? binning.channels : binning.channels - 1;
  if (span > static_cast<uint64_t>(INT64_MAX / (binning.steps + 2))) {
    throw InvalidArgument(
        fmt::format("voxel_grid: {} us is too long a time span for {} bins", span, binning.channels));
  }
  binning.span = static_cast<int64_t>(span);
  binning.inverse_span = 1 / static_cast<float>(span);
  binning.origin = windowed ? static_cast<int64_t>(accepted.last - span) : accepted.first;
  if (windowed && range > span) accepted.first = binning.origin;
  return binning;
}

}  // namespace

OutOfRange parse_out_of_range(std::string_view name) {
  constexpr std::array<std::string_view, 2> kNames = {"error", "drop"};
  return detail::parse_choice<OutOfRange>("out_of_range", name, kNames);
}

Convention parse_convention(std::string_view name) {
  constexpr std::array<std::string_view, 3> kNames = {"eventcv", "e2vid", "tonic"};
  return detail::parse_choice<Convention>("convention", name, kNames);
}

Array count(Source& source, const CountOptions& options) {
  return count_channels("count", source, options, 1);
}

Array polarity(Source& source, const CountOptions& options) {
  return count_channels("polarity", source, options, 2);
}

Array voxel_grid(Source& source, const VoxelOptions& options) {
  Rendering rendering("voxel_grid", source, options, checked_bins(options), DType::float32);
  const bool needs_times = !options.t_end || (!options.t_start && options.convention != Convention::eventcv);
  const auto summed = rendering.accumulate(
      needs_times, [&](const TimeRange& times) { return plan_voxels(rendering.binning(), options, times); });
  return std::move(rendering).deliver([&](const Array& output) { summed.grid->write(output.raw_data()); });
}

Array count(const Events& events, const CountOptions& options) {
  SingleChunk source(events);
  return count(source, options);
}

Array polarity(const Events& events, const CountOptions& options) {
  SingleChunk source(events);
  return polarity(source, options);
}

Array voxel_grid(const Events& events, const VoxelOptions& options) {
  SingleChunk source(events);
  return voxel_grid(source, options);
}

}  // namespace isokern::events
