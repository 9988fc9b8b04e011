#include "isokern/dsp/filter.hpp"

#include "core/backend.hpp"
#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "ops/arrays/front.hpp"
#include "ops/dsp/convolve/continuation.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/plans.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::dsp {

using namespace detail;

constexpr int64_t kLongestLatency = 1 << 22;

namespace {

int64_t rows_in(const Pairing& pairing) {
  return batch_along(pairing.result_for(1).shape, pairing.axis).lines();
}

}  // namespace

struct Filter::State {
  /// What the first chunk settles.
  struct Running {
    bool takes_frames;
    Pairing pairing;
    Device device;
    Device home;
    Continuation continuation;
  };

  Samples taps;
  int64_t count;
  FilterOptions options;
  std::optional<Running> running{};

  DType signal_dtype() const { return running ? running->pairing.types.signal : taps.dtype(); }

  Method method_with(DType signal) const {
    if (options.method != Method::automatic) return options.method;
    // Partitions this short would take more work than the taps themselves.
    constexpr int64_t kShortestPartition = 8;
    if (options.latency.value_or(kShortestPartition) < kShortestPartition) return Method::direct;
    return method_for(kEndless, signal, count, taps.dtype());
  }

  int64_t block_with(DType signal) const {
    if (method_with(signal) == Method::direct) return 1;
    return options.latency.value_or(overlap_save_period(count, common_dtype(signal, taps.dtype()), kEndless));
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

  Running start(const Samples& chunk, const Operands& operands) const {
    const Device device = signal_device(options.device, chunk, operands.dtype);
    return {are_frames(chunk), static_cast<const Pairing&>(operands), device, chunk.device(),
            Continuation(stencil_for(device, operands, rows_in(operands)))};
  }
};

Filter::Filter(const Samples& taps, const FilterOptions& options) {
  const int axis = taps.rank() == 1 ? 0 : time_axis("Filter", taps, options.axis);
  const int64_t count =
      checked_range<int64_t>("Filter", "the number of taps", taps.shape()[axis], 1, dsp::kMaxTaps);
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

Samples Filter::process(const Samples& chunk, const std::optional<Array>& out) {
  const FilterPlan plan(*this, chunk);
  const Operands operands(plan.pairing, chunk, state_->taps);
  std::optional<State::Running> fresh;
  if (!state_->running) fresh = state_->start(chunk, operands);
  State::Running& running = fresh ? *fresh : *state_->running;
  signal_device(running.device, chunk, operands.dtype);
  for (const Device& device : {running.device, chunk.device()}) refuse_capture("Filter", device);
  Output output("Filter", out, plan.result, chunk.device());
  output.forbid_overlap(chunk);
  const RowOutput sums(output.target(), operands.axis);
  try {
    running.continuation.advance(operands.all_rows(operands.signal), sums.rows());
  } catch (...) {
    // Part of the chunk may be in the state.
    reset();
    throw;
  }
  running.home = chunk.device();
  if (fresh) state_->running = std::move(fresh);
  sums.finish();
  return {std::move(output).finish(), plan.result.has_time_first};
}

Samples Filter::flush(const std::optional<Array>& out) {
  const FilterPlan plan(*this);
  if (!state_->running) return Output("Filter", out, plan.result, Device()).finish();
  State::Running& running = *state_->running;
  signal_device(running.device, state_->taps, plan.result.dtype);
  for (const Device& device : {running.device, running.home}) refuse_capture("Filter", device);
  Output output("Filter", out, plan.result, running.home);
  const RowOutput sums(output.target(), plan.pairing.axis);
  Continuation ending = std::move(running.continuation);
  reset();
  ending.finish(sums.rows());
  sums.finish();
  return {std::move(output).finish(), plan.result.has_time_first};
}

void Filter::reset() { state_->running.reset(); }

Method Filter::method() const { return state_->method_with(state_->signal_dtype()); }

int64_t Filter::block() const { return state_->block_with(state_->signal_dtype()); }

}  // namespace isokern::dsp

namespace isokern::detail {

FilterPlan::FilterPlan(const dsp::Filter& filter, const SignalSpec& chunk) {
  const auto& state = *filter.state_;
  const auto& running = state.running;
  // Rows of taps or the first chunk settle the axis, since a short chunk's shape says nothing.
  const bool has_rows_of_taps = !are_frames(state.taps) && state.taps.size() > state.count;
  if (!running && !state.options.axis && !has_rows_of_taps) expect_plain_stream_axis("Filter", chunk);
  pairing = {"Filter", SignalSpec(chunk, are_frames(chunk) || (running && running->takes_frames), chunk.rate),
             state.taps, state.options.axis};
  if (pairing.taps_shape.back() != state.count) {
    throw InvalidArgument(
        fmt::format("Filter: taps of shape {} need chunks with as many axes, or a negative axis",
                    format_shape(state.taps.shape())));
  }
  const Shape& shape = pairing.signal_shape;
  if (!running) {
    const int64_t block = dsp::rows_in(pairing) == 0 ? 1 : state.block_with(chunk.dtype);
    result = pairing.result_for(shape.back() / block * block);
    return;
  }
  expect_same_dtype("Filter", state.signal_dtype(), chunk.dtype);
  if (const Shape& first = running->pairing.signal_shape;
      !std::equal(shape.begin(), shape.end() - 1, first.begin(), first.end() - 1)) {
    throw InvalidArgument(fmt::format("Filter: a chunk of shape {} has other channels than the earlier ones",
                                      format_shape(chunk.shape)));
  }
  result = pairing.result_for(running->continuation.completed_by(shape.back()));
}

FilterPlan::FilterPlan(const dsp::Filter& filter) {
  const auto& state = *filter.state_;
  if (!state.running) {
    result = SignalSpec({{0}, signal_dtype(state.taps.dtype())});
    return;
  }
  const Continuation& so_far = state.running->continuation;
  pairing = state.running->pairing;
  result =
      pairing.result_for(so_far.samples() == 0 ? 0 : so_far.samples() + state.count - 1 - so_far.outputs());
}

}  // namespace isokern::detail
