#include "ops/dsp/stft/segment_spectra.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/layout.hpp"
#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/segment_formulas.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/fuse/inner.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

/// Of (rows, segments, samples), which complex numbers follow with their parts.
Traced segment_sum(const Traced& x) { return sum(x, {.axis = 2, .keepdims = true}); }

TracedList less_constant(std::span<const Traced> given) {
  return {less_mean(given[0], given[0].extent(2).astype(given[0].dtype()), segment_sum)};
}

/// Twice the distance of each of so many samples from their centre.
TracedList centred_times(std::span<const Traced> length) { return {2 * arange(length[0]) + 1 - length[0]}; }

/// Also takes those times, and the sum of their squares.
TracedList less_line(std::span<const Traced> given) {
  const Traced centred = less_constant(given)[0];
  const Traced times = centred.rank() == 4 ? given[1].expand_dims(1) : given[1];
  return {less_slope(centred, times, given[2], segment_sum)};
}

Array as_reals(const Array& numbers) { return is_complex(numbers.dtype()) ? parts_of(numbers) : numbers; }

/// Fills the bins from `known` on with the conjugates of their mirror images.
void mirror_bins(const Array& spectra, int64_t known) {
  const int64_t bins = spectra.shape()[2];
  const Array low = spectra.slice(1, bins - known + 1, 2).flip(2);
  const Array high = spectra.slice(known, bins, 2);
  map_elements(complex_part(high, 0), complex_part(low, 0));
  map_elements(complex_part(high, 1), complex_part(low, 1), [](const Traced& x, DType) { return 0 - x; });
}

void fill_margin(const Array& margin, dsp::Boundary boundary, const Array& edge, const Array& inner) {
  if (boundary == dsp::Boundary::even) return copy(margin, inner.flip(1));
  run_inner([](std::span<const Traced> given) { return TracedList{2 * given[0] - given[1]}; },
            {as_reals(edge), as_reals(inner.flip(1))}, {as_reals(margin)});
}

}  // namespace

SegmentBlocking::SegmentBlocking(const Device& on, const Segments& segments, DType dtype, int64_t all_rows,
                                 int64_t all)
    : device(on), worker(on) {
  static const Device serial("serial");
  // A segment and its spectrum.
  const int64_t bytes = 2 * segments.nfft * itemsize(dtype);
  expect_launchable(device, segments.nfft * itemsize(complex_dtype(dtype)));
  if (const int64_t own = batch_bytes(serial, Scratch::ample); !device.is_gpu() && bytes <= own) {
    worker = serial;
    threads = threads_for(device, all_rows * all, items_within(own, bytes));
  }
  const int64_t fitting = items_within(batch_bytes(worker, Scratch::ample), bytes);
  count = std::min(fitting, all);
  rows = std::min(fitting / count, all_rows);
}

void SegmentBlocking::share(int64_t tasks, FunctionRef<void(int64_t, int)> body) const {
  // Fused steps follow their thread's last_device(), which the caller must then find as it was.
  for_each_task(threads, tasks, [&](int64_t task, int rank) {
    if (worker != device) choose_device(worker, {}, {});
    body(task, rank);
  });
  if (worker != device) choose_device(device, {}, {});
}

Array reused(Array& memory, const Shape& shape, DType dtype, const Device& device) {
  const int64_t size = checked_size(shape, dtype);
  if (memory.size() < size) memory = Array::empty({size}, dtype, memory_of(device));
  return memory.slice(0, size).reshape(shape);
}

Array complex_part(const Array& numbers, int part) {
  const Array parts = parts_of(numbers);
  Shape strides = parts.strides();
  strides.pop_back();
  return parts.as_strided(numbers.shape(), strides, part);
}

Array extended_signals(const Array& signals, dsp::Boundary boundary, int64_t lead, int64_t length) {
  const int64_t rows = signals.shape()[0];
  const int64_t count = signals.shape()[1];
  if (lead == 0 && length <= count) return signals;
  Array result = Array::zeros({rows, std::max(length, count + 2 * lead)}, signals.dtype(), signals.device());
  copy(result.slice(lead, lead + count, 1), signals);
  if (lead == 0 || boundary == dsp::Boundary::zeros) return result;
  const Array before = result.slice(0, lead, 1);
  const Array after = result.slice(lead + count, count + 2 * lead, 1);
  const Array first = signals.slice(0, 1, 1);
  const Array last = signals.slice(count - 1, count, 1);
  if (boundary == dsp::Boundary::constant) {
    copy(before, first.broadcast_to(before.shape()));
    copy(after, last.broadcast_to(after.shape()));
  } else {
    fill_margin(before, boundary, first, signals.slice(1, lead + 1, 1));
    fill_margin(after, boundary, last, signals.slice(count - 1 - lead, count - 1, 1));
  }
  return result;
}

Array SegmentSpectra::detrended(const Array& stretch, int64_t count) {
  const Shape shape = {stretch.shape()[0], count, segments_.length};
  const Array given = as_reals(stretch.as_strided(shape, {stretch.shape()[1], segments_.hop, 1}));
  Array frames = reused(frames_, shape, stretch.dtype(), blocking_.worker);
  if (detrend_ == dsp::Detrend::constant) {
    run_inner(less_constant, {given}, {as_reals(frames)});
  } else {
    if (times_.size() == 0) {
      times_ = Array::empty({segments_.length}, given.dtype(), frames.device());
      run_inner(centred_times, {segments_.length}, {times_});
    }
    run_inner(less_line, {given, times_, sum_of_squared_times(segments_.length)}, {as_reals(frames)});
  }
  return frames;
}

SegmentSpectra::Stretch SegmentSpectra::stretch_of(SegmentBlock block) const {
  InterruptScope::poll();
  if (signals_.shape()[0] == 1) block = {0, 1, block.first, block.count};
  Array stretch = signals_.slice(block.first_row, block.first_row + block.rows);
  if (block.rows == 1)
    stretch = stretch.slice(block.first * segments_.hop, segments_.reach_of(block.first + block.count), 1);
  return {stretch.to(memory_of(blocking_.worker)), block.count};
}

Frames SegmentSpectra::windowed(Frames segments) const {
  segments.window = taper_->weights.raw_data();
  segments.window_length = taper_->weights.size();
  return segments;
}

Frames SegmentSpectra::segments_in(const Stretch& stretch) const {
  return windowed(Frames::of(whole_rows(stretch.samples), stretch.count, 0, segments_.hop));
}

Frames SegmentSpectra::bins_in(const Array& memory) const {
  Frames bins = Frames::of({memory.raw_data(), complex_dtype(signals_.dtype()), transform_.bins()});
  bins.pitch = 2 * bins_;
  return bins;
}

Array SegmentSpectra::of(const Stretch& stretch) {
  const int64_t rows = stretch.samples.shape()[0];
  const int64_t lines = rows * stretch.count;
  Array spectra =
      reused(spectra_, {rows, stretch.count, bins_}, complex_dtype(signals_.dtype()), blocking_.worker);
  if (detrend_ == dsp::Detrend::none) {
    transform_.forward(lines, segments_in(stretch), bins_in(spectra), scale_);
  } else if (!transform_.try_segments(lines, segments_in(stretch), bins_in(spectra), scale_, {detrend_})) {
    const Frames copies = Frames::of(whole_rows(detrended(stretch.samples, stretch.count)));
    transform_.forward(lines, windowed(copies), bins_in(spectra), scale_);
  }
  if (bins_ > transform_.bins()) mirror_bins(spectra, transform_.bins());
  return spectra;
}

std::optional<Array> SegmentSpectra::branch_sums(const Stretch& stretch, const Array& partner) {
  const int64_t rows = stretch.samples.shape()[0];
  const bool is_cross = partner.size() > 0;
  if (!transform_.may_take_segments() || bins_ > transform_.bins() ||
      (is_cross && partner.shape()[0] != rows))
    return {};
  const SegmentSteps steps{detrend_, transform_.branch_for(stretch.count),
                           is_cross ? partner.raw_data() : nullptr};
  Array sums = reused(sums_, {rows, ceil_div(stretch.count, steps.branch), is_cross ? 2 : 1, bins_},
                      part_dtype(signals_.dtype()), blocking_.worker);
  if (transform_.try_segments(rows * stretch.count, segments_in(stretch), bins_in(sums), scale_, steps))
    return sums;
  // The spectra need the room.
  sums_ = Array();
  return {};
}

void SegmentSpectra::store(const Array& output, int axis,
                           FunctionRef<Array(const Array&, Array&)> finish) const {
  const int64_t rows = signals_.shape()[0];
  const int64_t count = output.shape().back();
  const Array by_row = output.moveaxis(axis, -2);
  const Shape shape = {rows, bins_, count};
  const Array values =
      by_row.is_contiguous() ? by_row.reshape(shape) : Array::empty(shape, output.dtype(), output.device());
  std::vector<std::pair<SegmentSpectra, Array>> workers(blocking_.threads, {*this, Array()});
  const int64_t per_row = ceil_div(count, blocking_.count);
  blocking_.share(ceil_div(rows, blocking_.rows) * per_row, [&](int64_t task, int rank) {
    const int64_t row = task / per_row * blocking_.rows;
    const int64_t first = task % per_row * blocking_.count;
    const SegmentBlock block{row, std::min(blocking_.rows, rows - row), first,
                             std::min(blocking_.count, count - first)};
    auto& [spectra, memory] = workers[rank];
    copy(values.slice(row, row + block.rows).slice(first, first + block.count, 2),
         finish(spectra.of(block), memory).moveaxis(1, 2));
  });
  if (!by_row.is_contiguous()) copy(by_row, values.reshape(by_row.shape()));
}

}  // namespace isokern::detail
