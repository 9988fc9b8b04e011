#include "isokern/dsp/filter.hpp"

#include "core/backend.hpp"
#include "core/checked_range.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "ops/arrays/front.hpp"
#include "ops/dsp/convolve/continuation.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/convolve/operands.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/time_axis.hpp"

namespace isokern::dsp {

using namespace detail;

constexpr int64_t kLongestLatency = 1 << 22;

struct Filter::State {
  /// What the first chunk settles.
  struct Running {
    Shape shape;  ///< Of a chunk, with 0 for its length.
    DType dtype;
    bool takes_frames;
    Operands operands;
    Device device;
    Device home;
    Continuation continuation;
  };

  Samples taps;
  int64_t count;
  FilterOptions options;
  std::optional<Running> running{};

  DType signal_dtype() const { return running ? running->dtype : taps.dtype(); }

  Method method_with(DType signal) const {
    if (options.method != Method::automatic) return options.method;
    // Partitions this short would take more work than the taps themselves.
    constexpr int64_t kShortestPartition = 8;
    if (options.latency.value_or(kShortestPartition) < kShortestPartition) return Method::direct;
    return method_for(kEndless, signal, count, taps.dtype());
  }

  std::unique_ptr<Stencil> stencil_for(const Device& device, const Operands& operands, int64_t rows) const {
    const Array kernel = operands.distinct_rows(operands.taps);
    if (rows == 0) return polyphase(device, kernel);
    const Method method = method_with(operands.signal.dtype());
    if (method == Method::direct || !options.latency)
      return convolution(device, method, kernel, operands.types, kEndless);
    const auto make = [device, rows, dtype = operands.dtype, block = *options.latency](const Array& digits) {
      return partitioned(device, digits, dtype, rows, block);
    };
    return exact_for_integers(device, kernel, operands.types, make, ceil_div(count, *options.latency));
  }

  Running start(const Samples& chunk, Operands operands, const Shape& shape) const {
    const Device device = signal_device(options.device, chunk, operands.dtype);
    Continuation continuation(
        stencil_for(device, operands, batch_along(operands.shape_for(1), operands.axis).lines()));
    operands.signal = {};
    return {shape,  chunk.dtype(),  are_frames(chunk),      std::move(operands),
            device, chunk.device(), std::move(continuation)};
  }
};

Filter::Filter(const Samples& taps, const FilterOptions& options) {
  const int axis = taps.rank() == 1 ? 0 : time_axis("Filter", taps, options.axis);
  const int64_t count =
      checked_range<int64_t>("Filter", "the number of taps", taps.shape()[axis], 1, kMostTaps);
  if (options.latency)
    checked_range<int64_t>("Filter", "latency", *options.latency, options.method == Method::fft ? 1 : 0,
                           kLongestLatency);
  if (options.device) signal_device(options.device, taps, signal_dtype(taps.dtype()));
  // On the host they are ready for any stream of any device.
  const Array own = Array::empty(taps.shape(), taps.dtype());
  copy(own, taps);
  state_ = std::make_unique<State>(State{{own, are_frames(taps), taps.rate()}, count, options});
}

Filter::~Filter() = default;
Filter::Filter(Filter&&) noexcept = default;
Filter& Filter::operator=(Filter&&) noexcept = default;

Samples Filter::process(const Samples& given, const std::optional<Array>& out) {
  // Rows of taps or the first chunk settle the axis, since a short chunk's shape says nothing.
  const bool has_rows_of_taps = !are_frames(state_->taps) && state_->taps.size() > state_->count;
  if (!state_->running && !state_->options.axis && !has_rows_of_taps) expect_plain_time_axis("Filter", given);
  const Samples chunk(given, are_frames(given) || (state_->running && state_->running->takes_frames),
                      given.rate());
  const Operands operands("Filter", chunk, state_->taps, state_->options.axis);
  if (operands.taps.shape().back() != state_->count) {
    throw InvalidArgument(
        fmt::format("Filter: taps of shape {} need chunks with as many axes, or a negative axis",
                    format_shape(state_->taps.shape())));
  }
  Shape shape = operands.signal.shape();
  shape.back() = 0;
  std::optional<State::Running> fresh;
  if (!state_->running) fresh = state_->start(chunk, operands, shape);
  State::Running& running = fresh ? *fresh : *state_->running;
  expect_same_dtype("Filter", running.dtype, chunk.dtype());
  if (shape != running.shape) {
    throw InvalidArgument(fmt::format("Filter: a chunk of shape {} has other channels than the earlier ones",
                                      format_shape(chunk.shape())));
  }
  signal_device(running.device, chunk, operands.dtype);
  for (const Device& device : {running.device, chunk.device()}) refuse_capture("Filter", device);
  const int64_t length = running.continuation.completed_by(operands.signal.shape().back());
  RowOutput output("Filter", out, operands.shape_for(length), operands.axis, operands.dtype, chunk.device());
  output.forbid_overlap(chunk);
  try {
    running.continuation.advance(operands.all_rows(operands.signal), output.rows());
  } catch (...) {
    // Part of the chunk may be in the state.
    reset();
    throw;
  }
  running.home = chunk.device();
  if (fresh) state_->running = std::move(fresh);
  return {std::move(output).finish(), operands.gives_frames};
}

Samples Filter::flush(const std::optional<Array>& out) {
  if (!state_->running)
    return Output("Filter", out, {0}, signal_dtype(state_->taps.dtype()), Device()).finish();
  State::Running& running = *state_->running;
  const Operands& operands = running.operands;
  const int64_t samples = running.continuation.samples();
  const int64_t length = samples == 0 ? 0 : samples + state_->count - 1 - running.continuation.outputs();
  signal_device(running.device, state_->taps, operands.dtype);
  for (const Device& device : {running.device, running.home}) refuse_capture("Filter", device);
  RowOutput output("Filter", out, operands.shape_for(length), operands.axis, operands.dtype, running.home);
  const bool gives_frames = operands.gives_frames;
  Continuation ending = std::move(running.continuation);
  reset();
  ending.finish(output.rows());
  return {std::move(output).finish(), gives_frames};
}

void Filter::reset() { state_->running.reset(); }

Method Filter::method() const { return state_->method_with(state_->signal_dtype()); }

int64_t Filter::block() const {
  if (method() == Method::direct) return 1;
  return state_->options.latency.value_or(overlap_save_period(
      state_->count, common_dtype(state_->signal_dtype(), state_->taps.dtype()), kEndless));
}

}  // namespace isokern::dsp
