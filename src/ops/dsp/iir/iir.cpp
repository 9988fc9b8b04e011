#include "isokern/dsp/iir.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/backend.hpp"
#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/dsp/convolve.hpp"
#include "isokern/error.hpp"
#include "ops/dsp/iir/kernels.hpp"
#include "ops/dsp/iir/plans.hpp"
#include "ops/dsp/iir/recursion.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/tuning.hpp"
#include "ops/dsp/work.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::detail::iir {
namespace {

/// The tail of the full convolution is the state.
void convolve_rows(const Device& device, const Section& section, const Array& input,
                   const std::optional<Array>& initial, const Array& output,
                   const std::optional<Array>& final) {
  const int64_t length = input.shape()[1];
  const Array taps = array_of(section.b, are_real({section}) ? part_dtype(output.dtype()) : output.dtype());
  const Array full =
      dsp::convolve(input.to(device), taps, {.method = dsp::Method::direct, .axis = -1, .device = device});
  if (initial && section.order() > 0) add_multiple(full.slice(0, section.order(), 1), 1, initial->to(device));
  copy(output, full.slice(0, length, 1));
  if (final) copy(*final, full.slice(length, full.shape()[1], 1));
}

/// A view of a state with the lines first, and the sections and their delays last.
Array by_lines(const Array& state, int axis, int rank) {
  return state.rank() == rank ? state.moveaxis(axis, -1) : state.moveaxis(0, -1).moveaxis(axis, -1);
}

template <class Run>
dsp::Samples fill_output(const RecursionPlan& plan, const dsp::Samples& signal,
                         const std::optional<Array>& out, const Run& run) {
  Output output(plan.operation, out, plan.result, signal.device());
  output.forbid_overlap(signal);
  run(output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}

dsp::Filtered filtered(Coefficients coefficients, const dsp::Samples& signal, const std::optional<Array>& zi,
                       const dsp::IirOptions& options) {
  const RecursionPlan plan(coefficients.size() == 1 ? "sosfilt" : "lfilter", coefficients, signal, zi,
                           options.axis);
  const std::optional<Array> zf =
      zi ? std::optional(Array::empty(plan.state.shape, plan.state.dtype, signal.device())) : std::nullopt;
  const auto run = [&](const Array& output) {
    plan.run(coefficients, signal, zi, options.device, output, zf);
  };
  return {fill_output(plan, signal, options.out, run), zf.value_or(Array())};
}

}  // namespace

void add_multiple(const Array& total, int factor, const Array& term) {
  const auto real = [](const Array& array) { return is_complex(array.dtype()) ? parts_of(array) : array; };
  const Array sums = Array::empty(total.shape(), total.dtype(), total.device());
  run_inner([](std::span<const Traced> x) { return TracedList{x[0] + x[1] * x[2]}; },
            {real(total), factor, real(term)}, {real(sums)});
  copy(total, sums);
}

Array rows_as(const Array& array, DType dtype) {
  Array rows = rows_of(array, dtype);
  if (rows.dtype() == dtype) return rows;
  Array complex = Array::zeros(rows.shape(), dtype, rows.device());
  copy(parts_of(complex).slice(0, 1, 2), rows.reshape({rows.shape()[0], rows.shape()[1], 1}));
  return complex;
}

void filter_rows(const Device& device, const Sections& sections, const Array& input,
                 const std::optional<Array>& initial, const Array& output,
                 const std::optional<Array>& final) {
  const int64_t lines = input.shape()[0];
  if (input.size() == 0) {
    if (final && initial) copy(*final, *initial);
    return;
  }
  if (sections[0].is_fir) return convolve_rows(device, sections[0], input, initial, output, final);
  const int64_t most = lines_at_once(device, sections, output.dtype(), input.shape()[1]);
  for (int64_t first = 0; first < lines; first += most) {
    const int64_t end = std::min(first + most, lines);
    Recursion recursion(device, sections, output.dtype(), end - first, input.shape()[1],
                        initial ? std::optional(initial->slice(first, end)) : std::nullopt);
    recursion.process(input.slice(first, end), output.slice(first, end));
    if (final) recursion.put_delays(final->slice(first, end));
  }
}

RecursionPlan::RecursionPlan(std::string_view name, Coefficients coefficients, const SignalSpec& signal,
                             const std::optional<Array>& zi, std::optional<int> given_axis)
    : operation(name),
      axis(time_axis(name, signal, given_axis)),
      state{signal.shape, signal_dtype(signal.dtype)} {
  const bool is_cascade = coefficients.size() == 1;
  // As in SciPy, whole coefficients such as a = 1 widen a signal.
  for (const Array& array : coefficients) state.dtype = common_dtype(state.dtype, array.dtype());
  if (zi) state.dtype = common_dtype(state.dtype, zi->dtype());
  result = made_from(signal, axis, state);
  delays = state.shape[axis] =
      is_cascade ? 2 : order_of(name, spec_of(coefficients[0]), spec_of(coefficients[1]));
  if (is_cascade) {
    state.shape.insert(state.shape.begin(), count_sections(name, spec_of(coefficients[0])));
    delays *= state.shape[0];
  }
  if (!zi) return;
  bool fits = zi->rank() == state.rank();
  for (int k = 0; fits && k < state.rank(); ++k)
    fits = zi->shape()[k] == state.shape[k] || (!is_cascade && k != axis && zi->shape()[k] == 1);
  if (!fits) {
    throw InvalidArgument(fmt::format("{}: zi must have the shape {}, not {}", name,
                                      format_shape(state.shape), format_shape(zi->shape())));
  }
}

Sections RecursionPlan::sections(Coefficients coefficients) const {
  if (coefficients.size() == 1) return sections_of(operation, coefficients[0], result.dtype);
  return {section_of(operation, coefficients[0], coefficients[1], result.dtype)};
}

Device RecursionPlan::device_for(const std::optional<Device>& requested, const Array& signal) const {
  return signal_device(requested, signal, result.dtype,
                       direct_work(signal, signal, tuning::dsp::kProductsOfDelay * delays));
}

void RecursionPlan::run(Coefficients coefficients, const Array& signal, const std::optional<Array>& zi,
                        const std::optional<Device>& requested, const Array& output,
                        const std::optional<Array>& zf) const {
  const Sections cascade = sections(coefficients);
  const Device device = device_for(requested, signal);
  const Array input = rows_as(signal.moveaxis(axis, -1), result.dtype);
  const RowOutput rows(output, axis);
  std::optional<Array> initial;
  std::optional<Array> final;
  if (zi) {
    initial = rows_as(by_lines(zi->broadcast_to(state.shape), axis, result.rank()), result.dtype)
                  .reshape({input.shape()[0], delays});
    final = Array::empty(initial->shape(), result.dtype, output.device());
  }
  filter_rows(device, cascade, input, initial, rows.rows(), final);
  rows.finish();
  if (!zf || !final) return;
  const Array target = by_lines(*zf, axis, result.rank());
  copy(target, final->reshape(target.shape()));
}

}  // namespace isokern::detail::iir

namespace isokern::dsp {

using namespace detail;

Samples sosfilt(const Array& sos, const Samples& signal, const IirOptions& options) {
  return iir::filtered({&sos, 1}, signal, {}, options).samples;
}

Filtered sosfilt(const Array& sos, const Samples& signal, const Array& zi, const IirOptions& options) {
  return iir::filtered({&sos, 1}, signal, zi, options);
}

Samples lfilter(const Array& b, const Array& a, const Samples& signal, const IirOptions& options) {
  return iir::filtered(std::array{b, a}, signal, {}, options).samples;
}

Filtered lfilter(const Array& b, const Array& a, const Samples& signal, const Array& zi,
                 const IirOptions& options) {
  return iir::filtered(std::array{b, a}, signal, zi, options);
}

Array sosfilt_zi(const Array& sos) {
  const DType dtype = signal_dtype(sos.dtype());
  const iir::Sections sections = iir::sections_of("sosfilt_zi", sos, dtype);
  return iir::array_of(iir::steady_state("sosfilt_zi", sections), dtype).reshape({std::ssize(sections), 2});
}

Array lfilter_zi(const Array& b, const Array& a) {
  const DType dtype = common_dtype(b.dtype(), a.dtype());
  return iir::array_of(iir::steady_state("lfilter_zi", {iir::section_of("lfilter_zi", b, a, dtype)}), dtype);
}

Samples sosfiltfilt(const Array& sos, const Samples& signal, const FiltfiltOptions& options) {
  const iir::ZeroPhasePlan plan({&sos, 1}, signal, options);
  return iir::fill_output(plan, signal, options.out,
                          [&](const Array& output) { plan.run({&sos, 1}, signal, options, output); });
}

Samples filtfilt(const Array& b, const Array& a, const Samples& signal, const FiltfiltOptions& options) {
  const std::array both{b, a};
  const iir::ZeroPhasePlan plan(both, signal, options);
  return iir::fill_output(plan, signal, options.out,
                          [&](const Array& output) { plan.run(both, signal, options, output); });
}

struct SosFilter::State {
  Array sos;
  SosFilterOptions options;

  /// What the first chunk has settled.
  struct Running {
    int axis;
    ArraySpec channels;
    Device device;
    std::vector<iir::Recursion> recursions;
    int64_t lines_of_each;
  };
  std::optional<Running> running{};

  Running started(const iir::RecursionPlan& plan, const Array& chunk, int64_t lines) const {
    const Device device = plan.device_for(options.device, chunk);
    const iir::Sections sections = plan.sections({&sos, 1});
    Running first{plan.axis,
                  {plan.state.shape, chunk.dtype()},
                  device,
                  {},
                  iir::lines_at_once(device, sections, plan.result.dtype, 2 * iir::kBlock)};
    for (int64_t done = 0; done < lines; done += first.lines_of_each)
      first.recursions.emplace_back(device, sections, plan.result.dtype,
                                    std::min(first.lines_of_each, lines - done), INT64_MAX, std::nullopt);
    return first;
  }
};

SosFilter::SosFilter(const Array& sos, const SosFilterOptions& options)
    : state_(new State{Array::empty(sos.shape(), sos.dtype()), options}) {
  iir::sections_of("SosFilter", sos, DType::float64);
  copy(state_->sos, sos);
}

SosFilter::~SosFilter() = default;
SosFilter::SosFilter(SosFilter&&) noexcept = default;
SosFilter& SosFilter::operator=(SosFilter&&) noexcept = default;

Samples SosFilter::process(const Samples& chunk, const std::optional<Array>& out) {
  std::optional<State::Running>& running = state_->running;
  if (!running && !state_->options.axis) expect_plain_stream_axis("SosFilter", chunk);
  const iir::RecursionPlan plan("SosFilter", {&state_->sos, 1}, chunk, {},
                                running ? running->axis : state_->options.axis);
  if (running && (running->channels.shape != plan.state.shape || running->channels.dtype != chunk.dtype()))
    throw InvalidArgument(
        "SosFilter: a chunk must have the dtype and the channels of the first; call reset() for a new "
        "signal");
  for (const Device& device : {chunk.device(), running ? running->device : chunk.device()})
    refuse_capture("SosFilter", device);
  return iir::fill_output(plan, chunk, out, [&](const Array& output) {
    const Array input = iir::rows_as(chunk.moveaxis(plan.axis, -1), plan.result.dtype);
    const RowOutput rows(output, plan.axis);
    // After a failure the filter starts over.
    State::Running current =
        running ? *std::exchange(running, {}) : state_->started(plan, chunk, input.shape()[0]);
    for (int64_t first = 0; iir::Recursion& recursion : current.recursions) {
      const int64_t end = std::min(first + current.lines_of_each, input.shape()[0]);
      recursion.process(input.slice(first, end), rows.rows().slice(first, end));
      first = end;
    }
    rows.finish();
    running = std::move(current);
  });
}

void SosFilter::reset() { state_->running.reset(); }

}  // namespace isokern::dsp
