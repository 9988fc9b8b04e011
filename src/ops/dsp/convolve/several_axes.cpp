#include "ops/dsp/convolve/several_axes.hpp"

#include <algorithm>
#include <numeric>

#include "core/checked_range.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/fft/fftn.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/work.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::detail {
namespace {

int64_t count_in(std::span<const int64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies());
}

int64_t count_on(const Shape& shape, const Shape& axes) {
  int64_t count = 1;
  for (const int64_t axis : axes) count *= shape[axis];
  return count;
}

bool is_among(const Shape& axes, int64_t axis) { return std::ranges::find(axes, axis) != axes.end(); }

/// A convolution over the last axes of its arrays. The others broadcast.
struct BlockConvolution {
  Array signal;
  Array taps;
  OperandTypes types;
  std::vector<Outputs> wanted;  ///< For each of those axes.
  Device device;

  int batch_rank() const { return signal.rank() - static_cast<int>(wanted.size()); }

  Shape batch_of(const Array& array) const {
    return Shape(array.shape().begin(), array.shape().begin() + batch_rank());
  }

  /// The view of `lines` in which each is a block of these extents and steps.
  Array as_blocks(const Array& lines, const Shape& shape, const Shape& steps, int64_t offset) const {
    Shape strides = lines.strides();
    strides.resize(batch_rank());
    strides.insert(strides.end(), steps.begin(), steps.end());
    return lines.as_strided(shape, strides, offset);
  }

  Array as_lines(const Array& blocks, const Shape& steps) const {
    int64_t length = 1;
    for (size_t k = 0; k < steps.size(); ++k) length += (blocks.shape()[batch_rank() + k] - 1) * steps[k];
    Shape shape = batch_of(blocks);
    shape.push_back(length);
    Array lines = Array::zeros(shape, blocks.dtype(), blocks.device());
    copy(as_blocks(lines, blocks.shape(), steps, 0), blocks);
    return lines;
  }

  /// Lays each block out as one line, with so many zeros after its rows that none reaches a wanted output of
  /// the next, and convolves the lines.
  void by_transforms(const Array& output) const {
    Shape steps(wanted.size(), 1);
    int64_t first = wanted.back().first;
    for (size_t k = wanted.size() - 1; k > 0; --k) {
      const int64_t n = signal.shape()[batch_rank() + k];
      const int64_t m = taps.shape()[batch_rank() + k];
      steps[k - 1] =
          steps[k] * std::max({n, m, n + m - 1 - wanted[k].first, wanted[k].first + wanted[k].count});
      first += wanted[k - 1].first * steps[k - 1];
    }
    const Array lines = as_lines(signal, steps);
    const Array filters = as_lines(taps, steps);
    checked_range<int64_t>("convolve", "the size of the smaller operand, padded to the result's rows,",
                           std::min(lines.shape().back(), filters.shape().back()), 1, dsp::kMaxTaps);
    const Array sums =
        convolved("convolve", lines, filters, types, {.method = dsp::Method::fft, .device = device});
    copy(output, as_blocks(sums, output.shape(), steps, first));
  }

  /// Adds the convolutions with the taps' rows, in the order of those.
  void row_by_row(const Array& output) const {
    const int last = signal.rank() - 1;
    Shape shape = signal.shape();
    for (int axis = batch_rank(); axis < last; ++axis) shape[axis] += 2 * (taps.shape()[axis] - 1);
    const Array padded = Array::zeros(shape, signal.dtype(), device);
    copy(window_of(padded, [&](int axis) { return Outputs{taps.shape()[axis] - 1, signal.shape()[axis]}; }),
         signal);

    const auto numbers = [](const Array& array) {
      const Array parts = is_complex(array.dtype()) ? parts_of(array) : array;
      return parts.reshape({parts.size()});
    };
    const Array own_taps = taps.to(device);
    const auto fresh = [&] { return Array::empty(output.shape(), output.dtype(), device); };
    Array total = fresh();
    Array term = fresh();
    Array next = fresh();
    const std::span<const int64_t> extents(taps.shape());
    for (int64_t row = 0; row < count_in(extents.first(last).subspan(batch_rank())); ++row) {
      const auto place = [&](int axis) {
        return row / count_in(extents.first(last).subspan(axis + 1)) % extents[axis];
      };
      const Array rows = window_of(padded, [&](int axis) {
        const Outputs& part = wanted[axis - batch_rank()];
        return Outputs{part.first + extents[axis] - 1 - place(axis), part.count};
      });
      const Array filter = window_of(own_taps, [&](int axis) { return Outputs{place(axis), 1}; });
      along_last(rows, filter, row == 0 ? total : term);
      if (row == 0) continue;
      run_inner([](std::span<const Traced> given) { return TracedList{given[0] + given[1]}; },
                {numbers(total), numbers(term)}, {numbers(next)});
      std::swap(total, next);
    }
    copy(output, total);
  }

 private:
  /// A part of each convolved axis but the last.
  template <class Part>
  Array window_of(Array array, const Part& part_of) const {
    for (int axis = batch_rank(); axis < array.rank() - 1; ++axis) {
      const Outputs part = part_of(axis);
      array = array.slice(part.first, part.first + part.count, axis);
    }
    return array;
  }

  void along_last(const Array& rows, const Array& filter, const Array& output) const {
    const dsp::ConvolveOptions options{.method = dsp::Method::direct, .axis = -1, .device = device};
    ConvolvePlan plan("convolve", SignalSpec(spec_of(rows)), SignalSpec(spec_of(filter)), options);
    plan.wanted = wanted.back();
    plan.run(rows, filter, options, output);
  }
};

void expect_one_within_the_other(std::string_view operation, const Shape& a, const Shape& b,
                                 const Shape& axes) {
  const auto exceeds = [&](const Shape& ours, const Shape& theirs) {
    return std::ranges::any_of(axes, [&](int64_t axis) { return ours[axis] > theirs[axis]; });
  };
  if (exceeds(a, b) && exceeds(b, a)) {
    throw InvalidArgument(
        fmt::format("{}: valid needs one operand to fit within the other, unlike the shapes {} and {}",
                    operation, format_shape(a), format_shape(b)));
  }
}

dsp::Samples with_scipy_axes(std::string_view operation, const dsp::Samples& signal, const dsp::Samples& taps,
                             const dsp::FftconvolveOptions& given) {
  dsp::ConvolveOptions options{.mode = given.mode, .device = given.device, .out = given.out};
  const auto& axes = given.axes.numbers();
  if ((!are_frames(signal) && !are_frames(taps)) || (axes && axes->size() != 1))
    return convolved_over_axes(operation, signal, taps, given.axes, options);
  if (axes) options.axis = resolve_axis(operation, axes->front(), std::max(signal.rank(), taps.rank()));
  return dsp::convolve(signal, taps, options);
}

}  // namespace

bool meet_on_all_axes(const SignalSpec& signal, const SignalSpec& taps) {
  if (signal.rank() != taps.rank() || are_frames(signal) || are_frames(taps)) return false;
  for (int axis = 0; axis < signal.rank() - 1; ++axis) {
    if (signal.shape[axis] > 1 && taps.shape[axis] > 1) return true;
  }
  return signal.rank() == 0;
}

AxesConvolvePlan::AxesConvolvePlan(std::string_view operation, const SignalSpec& signal,
                                   const SignalSpec& taps, const Axes& given_axes,
                                   const dsp::ConvolveOptions& options)
    : correlates(operation == "correlate"), result({{}, common_dtype(signal.dtype, taps.dtype)}) {
  if (signal.rank() != taps.rank()) {
    throw InvalidArgument(fmt::format("{}: the shapes {} and {} must have as many axes; add some of length 1",
                                      operation, format_shape(signal.shape), format_shape(taps.shape)));
  }
  axes = axes_or_time(operation, SignalSpec({signal.shape, signal.dtype}), given_axes);
  if (axes.empty() && given_axes.numbers())
    throw InvalidArgument(fmt::format("{}: axes is empty", operation));
  if (options.mode == dsp::Mode::circular)
    throw InvalidArgument(
        fmt::format("{}: circular works along one axis; pass convolve or correlate that axis", operation));
  const int64_t samples = checked_size(signal.shape, signal.dtype);
  const int64_t count = checked_size(taps.shape, taps.dtype);
  if (operation == "fftconvolve" || operation == "oaconvolve") {
    if (samples == 0 || count == 0) {
      result.shape = {0};
      return;
    }
  } else if (!given_axes.numbers()) {
    expect_plain_time_axis(operation, samples >= count ? signal : taps);
  }
  for (int axis = 0; axis < signal.rank(); ++axis) {
    const int64_t n = signal.shape[axis];
    const int64_t m = taps.shape[axis];
    const bool is_long = n > 1 && m > 1;
    if (is_among(axes, axis) || n == 1 || m == 1) {
      wanted.push_back(is_among(axes, axis) || std::min(n, m) > 0 ? outputs_of(operation, options.mode, n, m)
                                                                  : Outputs{});
      if (is_long) long_axes.push_back(axis);
    } else if (n == m) {
      wanted.push_back({0, n});
    } else {
      throw InvalidArgument(
          fmt::format("{}: the shapes {} and {} do not broadcast on axis {}, which is not convolved",
                      operation, format_shape(signal.shape), format_shape(taps.shape), axis));
    }
    result.shape.push_back(wanted.back().count);
  }
  if (options.mode == dsp::Mode::valid)
    expect_one_within_the_other(operation, signal.shape, taps.shape, long_axes);
  method = options.method != dsp::Method::automatic
               ? options.method
               : method_for(count_on(signal.shape, long_axes), signal.dtype, count_on(taps.shape, long_axes),
                            taps.dtype);
}

void AxesConvolvePlan::run(const Array& signal, const Array& taps, const dsp::ConvolveOptions& options,
                           const Array& output) const {
  const int64_t terms = std::min(count_on(signal.shape(), long_axes), count_on(taps.shape(), long_axes));
  const Device device =
      signal_device(options.device, signal, result.dtype,
                    method == dsp::Method::fft ? overlap_save_work(signal, taps, output, terms)
                                               : direct_work(signal, output, terms));
  if (output.size() == 0) return;
  BlockConvolution blocks{signal, taps, {signal.dtype(), taps.dtype()}, {}, device};
  Shape order;
  for (int axis = 0; axis < signal.rank(); ++axis) {
    if (is_among(long_axes, axis)) {
      blocks.wanted.push_back(wanted[axis]);
      continue;
    }
    order.push_back(axis);
    if (correlates && is_among(axes, axis)) blocks.taps = blocks.taps.flip(axis);
    if (signal.shape()[axis] == 1)
      blocks.taps = blocks.taps.slice(wanted[axis].first, wanted[axis].first + wanted[axis].count, axis);
  }
  order.insert(order.end(), long_axes.begin(), long_axes.end());
  Array sums = output.transpose(order);
  blocks.signal = blocks.signal.transpose(order);
  blocks.taps = blocks.taps.transpose(order);

  if (long_axes.size() < 2) {
    for (Array* array : {&blocks.signal, &blocks.taps, &sums}) {
      if (!long_axes.empty()) break;
      Shape shape = array->shape();
      Shape strides = array->strides();
      shape.push_back(1);
      strides.push_back(1);
      *array = array->as_strided(shape, strides);
    }
    const dsp::ConvolveOptions along{.mode = options.mode, .method = method, .axis = -1, .device = device};
    return ConvolvePlan(correlates ? "correlate" : "convolve", SignalSpec(spec_of(blocks.signal)),
                        SignalSpec(spec_of(blocks.taps)), along)
        .run(blocks.signal, blocks.taps, along, sums);
  }

  blocks.signal = in_precision(blocks.signal, result.dtype);
  blocks.taps = in_precision(blocks.taps, result.dtype);
  const int64_t count = count_on(taps.shape(), long_axes);
  if (correlates) {
    const Array rows = blocks.taps.contiguous().reshape({blocks.taps.size() / count, count});
    blocks.taps = reversed_conjugate(device, rows).reshape(blocks.taps.shape());
  }
  // Integers are exact by either method, but only a single convolution checks all of their sums.
  if (method == dsp::Method::fft || blocks.types.are_integers) return blocks.by_transforms(sums);
  if (count > terms) std::swap(blocks.signal, blocks.taps);
  blocks.row_by_row(sums);
}

Array convolved_over_axes(std::string_view operation, const dsp::Samples& signal, const dsp::Samples& taps,
                          const Axes& axes, const dsp::ConvolveOptions& options) {
  const AxesConvolvePlan plan(operation, signal, taps, axes, options);
  Output output(operation, options.out, plan.result, signal.device());
  output.forbid_overlap(signal);
  output.forbid_overlap(taps);
  plan.run(signal, taps, options, output.target());
  return std::move(output).finish();
}

}  // namespace isokern::detail

namespace isokern::dsp {

Samples fftconvolve(const Samples& in1, const Samples& in2, const FftconvolveOptions& options) {
  return detail::with_scipy_axes("fftconvolve", in1, in2, options);
}

Samples oaconvolve(const Samples& in1, const Samples& in2, const FftconvolveOptions& options) {
  return detail::with_scipy_axes("oaconvolve", in1, in2, options);
}

}  // namespace isokern::dsp
