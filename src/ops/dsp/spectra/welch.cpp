#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/layout.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/sorting.hpp"
#include "ops/arrays/reduce/reduction.hpp"
#include "ops/dsp/segment_formulas.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/spectra/plans.hpp"
#include "ops/dsp/spectra/powers.hpp"
#include "ops/dsp/stft/segment_spectra.hpp"
#include "ops/dsp/tuning.hpp"
#include "ops/dsp/work.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::detail {
namespace {

TracedList summed_bin_products(std::span<const Traced> parts) {
  TracedList sums = bin_products(parts);
  for (Traced& terms : sums) terms = sum(terms, {.axis = 1});
  return sums;
}

/// A view of one item of the first axis.
Array first_axis_item(const Array& array, int64_t index) {
  const Shape strides = array.strides();
  return array.as_strided(Shape(array.shape().begin() + 1, array.shape().end()),
                          Shape(strides.begin() + 1, strides.end()), index * strides[0]);
}

/// The median of so many powers of Gaussian noise, over their mean.
double median_bias(int64_t count) {
  double bias = 1;
  with_standard_floats([&] {
    for (int64_t k = 2; k < count; k += 2) bias -= 1 / (static_cast<double>(k) * static_cast<double>(k + 1));
  });
  return bias;
}

void add_branches(const Device& device, const Array& branches, int axis, const Array& sums) {
  Reduction{Arithmetic::of("welch", Op::sum, sums.dtype(), {})}.run(device, branches, {axis}, sums);
}

/// One thread's way to combine the products of the spectra of one signal or two over their segments. Results
/// are (rows, parts, bins) on the device, with a part for each signal.
class SegmentAverages {
 public:
  SegmentAverages(const SegmentBlocking& blocking, std::vector<SegmentSpectra> sources)
      : device_(blocking.worker), sources_(std::move(sources)), block_count_(blocking.count) {}

  /// Every cut falls between blocks of the tree (detail/tree.hpp), so these are the bits of one sum.
  void add(const SegmentBlock& block, const Array& sums) {
    if (block.count <= block_count_) return add_block(block, sums);
    int64_t size = block_count_;
    while (size * kBranches < block.count) size *= kBranches;
    Shape shape = sums.shape();
    shape.insert(shape.begin(), ceil_div(block.count, size));
    const Array branches = Array::empty(shape, sums.dtype(), sums.device());
    for (int64_t k = 0; k < shape[0]; ++k) {
      add({block.first_row, block.rows, block.first + k * size, std::min(size, block.count - k * size)},
          first_axis_item(branches, k));
    }
    add_branches(device_, branches, 0, sums);
  }

  /// The products are kept in the memory of `home`.
  void find_medians(const SegmentBlock& block, const Device& home, const Array& medians) {
    Shape shape = {block.rows, medians.shape()[1], block.count, medians.shape()[2]};
    const Array all = Array::empty(shape, medians.dtype(), home);
    for (int64_t first = 0; first < block.count; first += block_count_) {
      shape[2] = std::min(block_count_, block.count - first);
      const Array some = reused(products_, shape, medians.dtype(), device_);
      const SegmentBlock part{block.first_row, block.rows, first, shape[2]};
      run(bin_products<Traced>, partner_of(part), sources_.back().of(part), some);
      copy(all.slice(first, first + shape[2], 2), some);
    }
    copy(medians, quantile(all, 0.5, {.axis = 2, .device = device_}));
  }

 private:
  static constexpr int64_t kBranches = 8;

  /// The spectra of the first of two signals, or nothing.
  Array partner_of(const SegmentBlock& block) {
    return sources_.size() > 1 ? sources_[0].of(block) : Array();
  }

  void add_block(const SegmentBlock& block, const Array& sums) {
    const Array partner = partner_of(block);
    SegmentSpectra& source = sources_.back();
    const SegmentSpectra::Stretch stretch = source.stretch_of(block);
    if (const auto branches = source.branch_sums(stretch, partner))
      return add_branches(device_, *branches, 1, sums);
    run(summed_bin_products, partner, source.of(stretch), sums);
  }

  static void run(InnerFunction function, const Array& partner, const Array& own, const Array& results) {
    std::vector<Array> parts;
    std::vector<Array> outputs;
    for (const Array* spectra : {&partner, &own}) {
      if (spectra->size() == 0) continue;
      parts.insert(parts.end(), {complex_part(*spectra, 0), complex_part(*spectra, 1)});
      outputs.push_back(first_axis_item(results.moveaxis(1, 0), std::ssize(outputs)));
    }
    run_inner(function, std::vector<Argument>(parts.begin(), parts.end()), outputs);
  }

  Device device_;
  std::vector<SegmentSpectra> sources_;
  int64_t block_count_;
  Array products_;
};

/// The segments of a task: all, or for threads that would lack tasks a block of the tree.
int64_t segments_per_task(const SegmentBlocking& blocking, int64_t row_tasks, int64_t count) {
  if (blocking.threads == 1) return count;
  int64_t size = blocking.count;
  while (size < count &&
         row_tasks * ceil_div(count, size) > tuning::dsp::kWelchTasksPerThread * blocking.threads)
    size *= 2;
  return size;
}

/// Fills (rows, parts, bins) with the sums or the medians of `count` segments.
void combine_segments(const SegmentBlocking& blocking, const SegmentAverages& averages, dsp::Average average,
                      int64_t count, const Device& home, const Array& totals) {
  const bool is_mean = average == dsp::Average::mean;
  const int64_t rows = totals.shape()[0];
  const int64_t row_tasks = ceil_div(rows, blocking.rows);
  const int64_t size = is_mean ? segments_per_task(blocking, row_tasks, count) : count;
  const int64_t per_row = ceil_div(count, size);
  const Shape shape = {per_row, rows, totals.shape()[1], totals.shape()[2]};
  const Array branches =
      per_row == 1 ? totals.reshape(shape) : Array::empty(shape, totals.dtype(), totals.device());
  std::vector<SegmentAverages> workers(blocking.threads, averages);
  blocking.share(row_tasks * per_row, [&](int64_t task, int rank) {
    const int64_t row = task / per_row * blocking.rows;
    const int64_t first = task % per_row * size;
    const SegmentBlock block{row, std::min(blocking.rows, rows - row), first, std::min(size, count - first)};
    const Array results = first_axis_item(branches, task % per_row).slice(row, row + block.rows);
    is_mean ? workers[rank].add(block, results) : workers[rank].find_medians(block, home, results);
  });
  if (per_row > 1) add_branches(blocking.device, branches, 0, totals);
}

Shape without_axis(Shape shape, int axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

Shape common_batch(const SignalSpec& x, const SignalSpec& y, const std::array<int, 2>& axes) {
  Shape batch = without_axis(x.shape, axes[0]);
  Shape other = without_axis(y.shape, axes[1]);
  if (batch.size() < other.size()) std::swap(batch, other);
  for (size_t k = 0; k < other.size(); ++k) {
    int64_t& extent = batch[batch.size() - other.size() + k];
    if (extent != other[k] && extent != 1 && other[k] != 1) {
      throw InvalidArgument(fmt::format("csd: x and y cannot be broadcast; their shapes are {} and {}",
                                        format_shape(x.shape), format_shape(y.shape)));
    }
    if (extent == 1) extent = other[k];
  }
  return batch;
}

void expect_one_timing(const SignalSpec& x, const SignalSpec& y, const dsp::WelchOptions& options) {
  if (x.rate && y.rate && *x.rate != *y.rate) {
    throw InvalidArgument(
        fmt::format("csd: the rates {} and {} differ; resample one of the signals", *x.rate, *y.rate));
  }
  if (!options.axis && are_frames(x) != are_frames(y) && x.rank() > 1 && y.rank() > 1)
    throw InvalidArgument("csd: only one of the signals is known to be (frames, channels); pass axis");
}

}  // namespace

WelchPlan::WelchPlan(const SignalSpec& x, const std::optional<SignalSpec>& y,
                     const dsp::WelchOptions& options)
    : fs(sample_rate(y ? "csd" : "welch", options.fs, y && y->rate ? y->rate : x.rate)) {
  const std::string_view name = y ? "csd" : "welch";
  const SignalSpec& other = y ? *y : x;
  expect_one_timing(x, other, options);
  signal_axes = {time_axis(name, x, options.axis), time_axis(name, other, options.axis)};
  const bool has_frames = are_frames(x) || are_frames(other);
  const DType dtype = common_dtype(x.dtype, other.dtype);
  const auto [shorter, longer] = std::minmax(x.shape[signal_axes[0]], other.shape[signal_axes[1]]);
  Shape shape = common_batch(x, other, signal_axes);
  axis = resolve_axis(name, options.axis.value_or(has_frames ? 0 : -1), static_cast<int>(shape.size()) + 1);
  if (shorter > 0 && std::ranges::count(shape, 0) == 0) segments = Segments::within(name, options, longer, 2);
  shape.insert(shape.begin() + axis, segments ? segments->bins(dtype, options.return_onesided) : shorter);
  result = SignalSpec({shape, y ? complex_dtype(dtype) : part_dtype(dtype)},
                      has_frames && axis == 0 && shape.size() == 2);
}

void WelchPlan::run(const Array& signal, const dsp::WelchOptions& options, const Array& output) const {
  estimate({&signal, 1}, options, output);
}

void WelchPlan::run(const Array& x, const Array& y, const dsp::WelchOptions& options,
                    const Array& output) const {
  estimate(std::array{x, y}, options, output);
}

void WelchPlan::estimate(std::span<const Array> signals, const dsp::WelchOptions& options,
                         const Array& output) const {
  if (!segments) return;
  const int64_t length = std::max(signals[0].shape()[signal_axes[0]], signals.back().shape()[signal_axes[1]]);
  const int64_t count = segments->count_for(length, false);
  const int64_t bins = result.shape[axis];
  const int64_t rows = output.size() / bins;
  const DType dtype = common_dtype(signals[0].dtype(), signals.back().dtype());
  const Device home = signals[0].device().is_gpu() ? signals[0].device() : signals.back().device();
  Work work = transform_work(output, signals[0], segments->nfft);
  work.core_ns *= static_cast<double>(std::ssize(signals) * ceil_div(segments->nfft, segments->hop));
  const Device device = choose_device(options.device, home, math_demand(dtype, Divides::yes, work));

  const SegmentBlocking blocking(device, *segments, dtype, rows, count);
  std::vector<SegmentSpectra> sources;
  for (size_t k = 0; k < signals.size(); ++k) {
    const Array lines = signals[k].moveaxis(signal_axes[k], -1);
    Shape shape = without_axis(result.shape, axis);
    shape.push_back(lines.shape().back());
    const Array matrix = rows_of(lines.size() == shape.back() ? lines : lines.broadcast_to(shape), dtype);
    sources.emplace_back(signals.size() == 1 ? "welch" : "csd", blocking, *segments, options, fs,
                         extended_signals(matrix, dsp::Boundary::zeros, 0, segments->reach_of(count)), bins);
  }
  const Array totals = Array::empty({rows, std::ssize(signals), bins}, part_dtype(dtype), memory_of(device));
  combine_segments(blocking, {blocking, std::move(sources)}, options.average, count, home, totals);

  const double divisor =
      options.average == dsp::Average::mean ? static_cast<double>(count) : median_bias(count);
  const Array powers = Array::empty(totals.shape(), totals.dtype(), totals.device());
  run_inner([](std::span<const Traced> x) { return TracedList{x[0] * x[1] / x[2]}; },
            {totals, images_of_bins(device, *segments, bins, totals.dtype()), divisor}, {powers});
  const RowOutput target(output, axis);
  copy(is_complex(result.dtype) ? parts_of(target.rows()).moveaxis(2, 1)
                                : target.rows().reshape(powers.shape()),
       powers);
  target.finish();
}

}  // namespace isokern::detail

namespace isokern::dsp {

Samples welch(const Samples& signal, const WelchOptions& options) {
  const detail::WelchPlan plan(signal, {}, options);
  detail::Output output("welch", options.out, plan.result, signal.device());
  output.forbid_overlap(signal);
  plan.run(signal, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}

Samples csd(const Samples& x, const Samples& y, const WelchOptions& options) {
  const detail::WelchPlan plan(x, y, options);
  detail::Output output("csd", options.out, plan.result, x.device());
  output.forbid_overlap(x);
  output.forbid_overlap(y);
  plan.run(x, y, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}

}  // namespace isokern::dsp
