#include "isokern/dsp/streamed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/signal_info.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/convolve/continuation.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/convolve/modes.hpp"
#include "ops/dsp/convolve/resampling.hpp"
#include "ops/dsp/plans.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/stft/segments.hpp"

namespace isokern::dsp {

using namespace detail;

namespace {

// A chunk of this many values takes a few MiB, and is still worth all threads.
constexpr int64_t kStreamedValues = 1 << 20;
// Overlap-save's blocks are up to 16 times as long as a filter, and take several times their own size. Past
// both of these limits, partitions take their place if that is allowed. All three then decide bits.
constexpr int64_t kMostUnpartitionedTaps = 1 << 14;
constexpr int64_t kMostUnpartitionedBytes = 8 << 20;
constexpr int64_t kStreamedPartition = 1 << 16;

bool blocks_are_too_large(int64_t taps, const SignalInfo& result) {
  return taps > kMostUnpartitionedTaps &&
         overlap_save_period(taps, result.dtype, kEndless) * result.channels * itemsize(result.dtype) >
             kMostUnpartitionedBytes;
}

/// Gives the captures the starts that they have in the result, and drops those that have no frame there.
void move_captures(SignalInfo& result, FunctionRef<int64_t(int64_t start)> moved) {
  for (const Capture& capture : std::exchange(result.captures, {})) {
    const int64_t start = std::max<int64_t>(moved(capture.start), 0);
    if (start >= result.frames) break;
    if (!result.captures.empty() && result.captures.back().start == start) result.captures.pop_back();
    result.captures.push_back({start, capture.frequency});
  }
}

Array next_frames(const FrameSource& source, const SignalInfo& signal, int64_t count) {
  InterruptScope::poll();
  const Array frames = source(count);
  if (frames.dtype() != signal.dtype || frames.shape() != Shape{count, signal.channels}) {
    throw InvalidArgument(fmt::format("the source of a signal gave {} of shape {}, not {} of shape ({}, {})",
                                      dtype_name(frames.dtype()), format_shape(frames.shape()),
                                      dtype_name(signal.dtype), count, signal.channels));
  }
  return frames.to(Device());
}

/// Streams the signal through a stencil that makes `channels` rows of `dtype`, and visits the wanted outputs.
void stream_through(std::unique_ptr<Stencil> stencil, const FrameSource& source, const SignalInfo& signal,
                    int64_t channels, DType dtype, const Outputs& wanted,
                    FunctionRef<void(const Array& rows)> visit) {
  const StencilGeometry geometry = stencil->geometry;
  const int64_t end = wanted.first + wanted.count;
  Continuation continuation(std::move(stencil));
  const auto pass_on = [&](const Array& rows) {
    const int64_t first = continuation.outputs() - rows.shape()[1];
    const int64_t from = std::max<int64_t>(wanted.first - first, 0);
    const int64_t to = std::min(end - first, rows.shape()[1]);
    if (from < to) visit(rows.slice(from, to, -1));
  };
  const int64_t chunk =
      std::max<int64_t>(kStreamedValues / channels / ceil_div(geometry.out_step, geometry.in_step), 1);
  while (continuation.samples() < signal.frames) {
    const int64_t count = std::min(chunk, signal.frames - continuation.samples());
    const Array frames = next_frames(source, signal, count);
    const Array rows = Array::empty({channels, continuation.completed_by(count)}, dtype);
    continuation.advance(rows_of(frames.transpose(), dtype).broadcast_to({channels, count}).contiguous(),
                         rows);
    pass_on(rows);
  }
  const int64_t step = ceil_div(kStreamedValues, channels * geometry.out_step) * geometry.out_step;
  while (continuation.outputs() < end) {
    const Array rows = Array::empty({channels, std::min(step, end - continuation.outputs())}, dtype);
    continuation.finish(rows);
    pass_on(rows);
  }
}

std::string_view operation_of(const StreamedConvolutionOptions& options) {
  return options.correlate ? "correlate" : "convolve";
}

Segments segments_of(const StreamedSpectrogramOptions& options) {
  return {"spectrogram",
          StftOptions{.nperseg = options.nperseg, .noverlap = options.noverlap, .nfft = options.nfft},
          kDefaultSegment};
}

}  // namespace

StreamedConvolution::StreamedConvolution(const SignalInfo& signal, const Array& taps,
                                         const StreamedConvolutionOptions& options)
    : signal_(checked_signal(operation_of(options), signal)), result_(signal), options_(options) {
  const std::string_view operation = operation_of(options);
  const int64_t channels = taps.rank() == 2 ? taps.shape()[1] : 1;
  if (taps.rank() < 1 || taps.rank() > 2 || channels == 0 ||
      (channels != signal.channels && channels != 1 && signal.channels != 1)) {
    throw InvalidArgument(fmt::format(
        "{}: the taps must be a vector, or have a column for each of the {} channels, not the shape {}",
        operation, signal.channels, format_shape(taps.shape())));
  }
  const int64_t count = checked_range<int64_t>(operation, "the number of taps", taps.shape()[0], 1, kMaxTaps);
  Outputs outputs = outputs_of(operation, options.mode.value_or(Mode::same), signal.frames, count);
  if (!options.mode) outputs.first = 0;
  first_ = outputs.first;
  result_.dtype = common_dtype(signal.dtype, taps.dtype());
  result_.channels = std::max(signal.channels, channels);
  result_.frames = outputs.count;
  result_.are_integers = signal.are_integers && (options.taps_are_integers || is_integral(taps.dtype()));
  // `same` takes the delay out, so only `valid` moves a sample's first output.
  move_captures(result_, [&](int64_t start) { return options.mode == Mode::valid ? start - first_ : start; });
  kernel_ = rows_of(taps.to(Device()).transpose(), result_.dtype);
  if (options.method == Method::automatic)
    options_.method = method_for(signal.frames, signal.dtype, count, kernel_.dtype());
  device_ = signal_device(options.device, kernel_, result_.dtype);
}

void StreamedConvolution::run(const FrameSource& source, const ChunkSink& sink) const {
  const int64_t taps = kernel_.shape()[1];
  const OperandTypes types{signal_.dtype, kernel_.dtype(), result_.are_integers};
  const auto visit = [&](const Array& rows) { sink(rows.transpose()); };
  const bool wraps = options_.mode == Mode::circular;
  const bool partitions = options_.may_partition && method() == Method::fft && !types.are_integers &&
                          !wraps && !options_.correlate && blocks_are_too_large(taps, result_);
  if (!partitions && options_.mode && (wraps || taps > signal_.frames)) {
    const Array rows = rows_of(next_frames(source, signal_, signal_.frames).transpose(), result_.dtype);
    return visit(convolved(operation_of(options_), rows, kernel_, types,
                           {.mode = *options_.mode, .method = method(), .device = options_.device}));
  }
  const Device device = signal_device(device_, kernel_, result_.dtype);
  const Array filter = options_.correlate ? reversed_conjugate(device, kernel_) : kernel_;
  stream_through(partitions ? partitioned(device, filter, result_.dtype, result_.channels, kStreamedPartition)
                            : convolution(device, method(), filter, types, signal_.frames),
                 source, signal_, result_.channels, result_.dtype, {first_, result_.frames}, visit);
}

StreamedResampling::StreamedResampling(const SignalInfo& signal, int64_t up, int64_t down,
                                       const StreamedResamplingOptions& options)
    : signal_(checked_signal("resample_poly", signal)),
      result_(signal),
      options_{options.window, options.taps} {
  const ResamplePlan plan(SignalSpec({{signal.frames}, signal.dtype}), up, down, options_);
  up_ = plan.up;
  down_ = plan.down;
  result_.dtype = plan.result.dtype;
  result_.frames = plan.result.shape[0];
  result_.are_integers = false;
  if (signal.rate) result_.rate = *signal.rate * static_cast<double>(up_) / static_cast<double>(down_);
  move_captures(result_, [&](int64_t start) { return ceil_div(start * up_, down_); });
  device_ = signal_device(options.device, Array(), result_.dtype);
}

void StreamedResampling::run(const FrameSource& source, const ChunkSink& sink) const {
  const Device device = signal_device(device_, Array(), result_.dtype);
  if (up_ != down_) {
    return stream_through(resampling(device, up_, down_, options_, result_.dtype), source, signal_,
                          result_.channels, result_.dtype, {0, result_.frames},
                          [&](const Array& rows) { sink(rows.transpose()); });
  }
  const int64_t chunk = kStreamedValues / signal_.channels;
  for (int64_t done = 0; done < signal_.frames; done += chunk) {
    const Array frames = next_frames(source, signal_, std::min(chunk, signal_.frames - done));
    // The sink may change its chunk, and the frames may be a view of the caller's signal.
    const Array own = Array::empty(frames.shape(), frames.dtype());
    copy(own, frames);
    sink(own);
  }
}

StreamedSpectrogram::StreamedSpectrogram(const SignalInfo& signal, const StreamedSpectrogramOptions& options)
    : signal_(checked_signal("spectrogram", signal)), options_(options) {
  const Segments cuts = segments_of(options);
  checked_range<int64_t>("spectrogram", "the signal's length", signal.frames, 1, kEndless);
  bins_ = cuts.bins(signal.dtype, true);
  segments_ = cuts.count_for(signal.frames);
  nfft_ = cuts.nfft;
  hop_ = cuts.hop;
  device_ = signal_device(options.device, Array(), signal.dtype);
}

void StreamedSpectrogram::run(const FrameSource& source, const ChunkSink& sink) const {
  const Segments cuts = segments_of(options_);
  const Device device = signal_device(device_, Array(), signal_.dtype);
  const auto taper = Taper::of(options_.window, {}, cuts.length, device, signal_.dtype);
  stream_through(
      analysis(device, cuts, taper, signal_.dtype), source, signal_, signal_.channels, dtype(),
      {0, segments_ * bins_}, [&](const Array& rows) {
        sink(rows.contiguous().reshape({signal_.channels, rows.shape()[1] / bins_, bins_}).moveaxis(2, 0));
      });
}

}  // namespace isokern::dsp
