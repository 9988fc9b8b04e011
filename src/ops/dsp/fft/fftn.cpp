#include "ops/dsp/fft/fftn.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/backend.hpp"
#include "core/checked_range.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/work.hpp"

namespace isokern::detail {
namespace {

std::string_view fftn_name(Fourier kind) {
  constexpr std::array<std::string_view, 4> kNames = {"fftn", "ifftn", "rfftn", "irfftn"};
  return kNames.at(static_cast<size_t>(kind));
}

Shape last_axes(int64_t count, int rank) {
  Shape axes(count);
  std::iota(axes.begin(), axes.end(), rank - count);
  return axes;
}

struct AxisLength {
  int axis;
  int64_t length;
};

/// In the order in which they were named.
std::vector<AxisLength> axis_lengths(Fourier kind, const SignalSpec& input, const dsp::FftnOptions& options) {
  const std::string_view name = fftn_name(kind);
  Shape axes = axes_or_time(name, input, options.axes);
  if (options.s && options.s->size() != axes.size()) {
    const int64_t count = std::ssize(*options.s);
    if (options.axes.numbers() || count > input.rank()) {
      throw InvalidArgument(fmt::format("{}: s has {} lengths for {} axes", name, count,
                                        options.axes.numbers() ? std::ssize(axes) : input.rank()));
    }
    axes = last_axes(count, input.rank());
  }
  std::vector<AxisLength> lengths;
  for (size_t k = 0; k < axes.size(); ++k) {
    const int64_t extent = input.shape[axes[k]];
    const int64_t implied = kind == Fourier::irfft && k + 1 == axes.size() ? 2 * (extent - 1) : extent;
    const int64_t given = options.s ? (*options.s)[k] : implied;
    lengths.push_back(
        {static_cast<int>(axes[k]),
         checked_range<int64_t>(name, fmt::format("the length along axis {}", axes[k]),
                                options.s && given == -1 ? extent : given, 1, dsp::kMaxFftLength)});
  }
  return lengths;
}

/// The input without what the passes would cut off, which the earlier ones then need not transform.
Array without_cut_ends(Array input, std::span<const FourierPlan> passes) {
  for (const FourierPlan& pass : passes) {
    const int64_t used = pass.kind == Fourier::irfft ? pass.length / 2 + 1 : pass.length;
    if (input.shape()[pass.axis] > used) input = input.slice(0, used, pass.axis);
  }
  return input;
}

dsp::Samples over_axes(Fourier kind, const dsp::Samples& input, const dsp::FftnOptions& options) {
  const FftnPlan plan(kind, input, options);
  Output output(fftn_name(kind), options.out, plan.result, input.device());
  output.expect_in_place_or_apart(input);
  plan.run(input, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}

dsp::Samples over_two_axes(Fourier kind, const dsp::Samples& input, dsp::FftnOptions options) {
  if (!options.axes.numbers()) options.axes = {-2, -1};
  return over_axes(kind, input, options);
}

}  // namespace

Shape axes_or_time(std::string_view operation, const SignalSpec& input, const Axes& axes) {
  if (const auto& given = axes.numbers()) return resolve_axes(operation, *given, input.rank());
  return are_frames(input) ? Shape{0} : last_axes(input.rank(), input.rank());
}

FftnPlan::FftnPlan(Fourier kind, const SignalSpec& input, const dsp::FftnOptions& options) {
  std::vector<AxisLength> lengths = axis_lengths(kind, input, options);
  const bool is_real = kind == Fourier::rfft || kind == Fourier::irfft;
  if (is_real && lengths.empty())
    throw InvalidArgument(fmt::format("{}: a real transform needs at least one axis", fftn_name(kind)));
  if (kind == Fourier::rfft && is_complex(input.dtype))
    throw InvalidArgument("rfftn: the input is complex; use fftn, or take the real parts");
  result = SignalSpec({input.shape, complex_dtype(signal_dtype(input.dtype))});
  if (lengths.empty()) return;

  std::ranges::sort(lengths.begin(), lengths.end() - (is_real ? 1 : 0), std::greater(), &AxisLength::axis);
  if (kind == Fourier::rfft) std::ranges::rotate(lengths, lengths.end() - 1);
  SignalSpec spec = input;
  for (const auto [axis, length] : lengths) spec.shape[axis] = length;
  const int last = lengths.back().axis;
  // Each pass sees the later axes cut, but not yet padded.
  for (int axis = 0; axis < input.rank(); ++axis)
    spec.shape[axis] =
        std::min(input.shape[axis],
                 kind == Fourier::irfft && axis == last ? spec.shape[axis] / 2 + 1 : spec.shape[axis]);
  for (const auto [axis, length] : lengths) {
    Fourier step = kind;
    if (kind == Fourier::rfft && !passes.empty()) step = Fourier::fft;
    if (kind == Fourier::irfft && axis != last) step = Fourier::ifft;
    spec = passes.emplace_back(step, spec, dsp::FftOptions{.n = length, .axis = axis}).result;
  }
  result = std::move(spec);
}

void FftnPlan::run(const Array& input, const dsp::FftnOptions& options, const Array& output) const {
  if (passes.empty()) {
    // A transform of one point only makes it complex.
    const dsp::FftOptions along{.axis = 1, .device = options.device};
    const Array points = input.contiguous().reshape({input.size(), 1});
    return FourierPlan(Fourier::fft, SignalSpec(spec_of(points)), along)
        .run(points, along, output.reshape(points.shape()));
  }
  Work work = transform_work(input, output, passes[0].length);
  for (const FourierPlan& pass : std::span(passes).subspan(1))
    work.core_ns += transform_work(input, output, pass.length).core_ns;
  const Device device = signal_device(options.device, input, result.dtype, work);
  // Host arrays that are too large for the GPU stream through it once for each pass.
  const bool stays = device.is_gpu() && output.size_bytes() <= describe(device).memory_bytes / 8;
  const Device& home = stays ? device : output.device();

  Array current = without_cut_ends(input, passes);
  bool is_own = false;
  for (const FourierPlan& pass : passes) {
    const auto suits = [&](const Array& array) {
      return array.shape() == pass.result.shape && array.dtype() == pass.result.dtype;
    };
    Array next = current;
    if (&pass == &passes.back() || (suits(output) && output.device() == home)) {
      next = output;
    } else if (!is_own || !suits(current)) {
      next = Array::empty(pass.result.shape, pass.result.dtype, home);
    }
    pass.run(current, {.norm = options.norm, .device = device}, next);
    current = std::move(next);
    is_own = true;
  }
}

}  // namespace isokern::detail

namespace isokern::dsp {

using namespace detail;

Samples fftn(const Samples& input, const FftnOptions& options) {
  return over_axes(Fourier::fft, input, options);
}
Samples ifftn(const Samples& input, const FftnOptions& options) {
  return over_axes(Fourier::ifft, input, options);
}
Samples rfftn(const Samples& input, const FftnOptions& options) {
  return over_axes(Fourier::rfft, input, options);
}
Samples irfftn(const Samples& input, const FftnOptions& options) {
  return over_axes(Fourier::irfft, input, options);
}

Samples fft2(const Samples& input, const FftnOptions& options) {
  return over_two_axes(Fourier::fft, input, options);
}
Samples ifft2(const Samples& input, const FftnOptions& options) {
  return over_two_axes(Fourier::ifft, input, options);
}
Samples rfft2(const Samples& input, const FftnOptions& options) {
  return over_two_axes(Fourier::rfft, input, options);
}
Samples irfft2(const Samples& input, const FftnOptions& options) {
  return over_two_axes(Fourier::irfft, input, options);
}

}  // namespace isokern::dsp
