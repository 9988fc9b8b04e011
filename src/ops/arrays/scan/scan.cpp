#include "isokern/scan.hpp"

#include <fmt/format.h>

#include <utility>

#include "backends/dispatch.hpp"
#include "core/backend.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/arithmetic.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/arrays/front.hpp"
#include "ops/arrays/scan/kernels.hpp"
#include "ops/output.hpp"
#include "ops/scalar_bits.hpp"
#include "parallel/pipeline.hpp"

namespace isokern {
namespace {

using detail::ArrayOperands;
using detail::BatchShape;

void expect_scan_op(Op op) {
  if (detail::locates(op))
    throw InvalidArgument(fmt::format("scan: op must be sum, min or max, not {}", op_name(op)));
}

/// A scan whose arguments have been checked.
class ScanCall {
 public:
  ScanCall(const Array& input, const ScanOptions& options)
      : arithmetic_(detail::Arithmetic::of("scan", options.op, input.dtype(), options.dtype, options.out,
                                           options.segments.has_value())),
        operands_(checked_operands(input, options)),
        device_(detail::choose_device(options.device, input.device(), arithmetic_.demand())),
        output_("scan", options.out, input.shape(), arithmetic_.result, input.device()) {
    output_.expect_in_place_or_apart(input);
    if (options.segments) take_heads(*options.segments, input.shape());
    input_ = input.contiguous();
  }

  const Device& device() const { return device_; }
  DType result_dtype() const { return arithmetic_.result; }

  void run_batch(const ScanOptions& options) {
    const BatchShape shape = operands_.shape;
    if (input_.size() == 0) return;
    if (const auto panels = detail::panels_for(device_, shape, arithmetic_.widest_bytes(), is_resident());
        !panels.empty()) {
      for (const detail::SlabPanel& panel : panels) run_panel(panel, options);
      return;
    }
    if (detail::streams_lines(shape, most_elements())) {
      for (int64_t line = 0; line < shape.outer; ++line)
        run_line(line, 0, detail::RunningState().copy_to(device_));
      return;
    }
    ArrayOperands part = operands_;
    if (heads_ && operands_.heads_shared) {
      heads_ = heads_->to(device_);
      part.heads = static_cast<const uint8_t*>(heads_->raw_data());
    }
    run(part, 0, shape.outer, shape.length * shape.inner, operands_.heads_shared ? std::nullopt : heads_,
        [&](const detail::Chunk& chunk) { part.shape.outer = chunk.count; });
  }

  /// Scans one line onward from `state`, which holds `position` elements.
  void run_line(int64_t line, int64_t position, const detail::RunningState& state) {
    ArrayOperands part = operands_;
    part.state = state.data();
    run(part, line * operands_.shape.length, operands_.shape.length, 1, heads_,
        [&](const detail::Chunk& chunk) {
          part.shape = {1, chunk.count, 1};
          part.position = position + chunk.first;
        });
  }

  Array finish() && { return std::move(output_).finish(); }

 private:
  ArrayOperands checked_operands(const Array& input, const ScanOptions& options) const {
    expect_scan_op(options.op);
    ArrayOperands operands{
        .shape = detail::batch_along(input.shape(), detail::resolve_axis("scan", options.axis, input.rank())),
        .exclusive = options.exclusive,
        .has_initial = options.initial.has_value()};
    // A narrow integer's bits come sign-extended, and so serve the working dtype too.
    if (options.initial)
      operands.initial_bits =
          detail::scalar_bits("scan", "the initial value", *options.initial, arithmetic_.result);
    return operands;
  }

  bool is_resident() const { return input_.device() == device_ && output_.target().device() == device_; }
  int64_t most_elements() const { return arithmetic_.most_elements(device_, is_resident()); }

  void take_heads(const Array& segments, const Shape& shape) {
    if (segments.size() > 0 && detail::is_float(detail::part_dtype(segments.dtype()))) {
      throw InvalidArgument(
          fmt::format("scan: segments must be bool or integers, not {}", dtype_name(segments.dtype())));
    }
    operands_.heads_shared = segments.shape() != shape;
    if (operands_.heads_shared && segments.shape() != Shape{operands_.shape.length}) {
      throw InvalidArgument(
          fmt::format("scan: segments has shape {}; it needs the input's shape {}{}",
                      detail::format_shape(segments.shape()), detail::format_shape(shape),
                      shape.size() > 1 ? fmt::format(" or ({},)", operands_.shape.length) : ""));
    }
    output_.forbid_overlap(segments);
    heads_ = detail::nonzero_flags(segments);
  }

  void run_panel(const detail::SlabPanel& panel, ScanOptions options) const {
    if (heads_) options.segments = operands_.heads_shared ? *heads_ : panel.of(*heads_, operands_.shape);
    options.axis = 0;
    options.device = device_;
    options.out = panel.of(output_.target(), operands_.shape);
    scan(panel.of(input_, operands_.shape), options);
  }

  /// Sends `count` items of `item_size` elements, from element `first` on, through the kernel.
  void run(ArrayOperands& part, int64_t first, int64_t count, int64_t item_size,
           const std::optional<Array>& heads,
           detail::FunctionRef<void(const detail::Chunk&)> describe) const {
    const detail::Column columns[] = {
        detail::input_column(input_, first, item_size),
        detail::output_column(output_.target(), first, item_size),
        heads ? detail::input_column(*heads, operands_.heads_shared ? 0 : first, item_size)
              : detail::Column{}};
    detail::run_pipeline(
        device_, count, std::span(columns, heads ? 3 : 2),
        [&](const detail::Chunk& chunk) {
          describe(chunk);
          part.input = chunk.columns[0];
          part.output = chunk.columns[1];
          if (heads) part.heads = static_cast<const uint8_t*>(chunk.columns[2]);
          arithmetic_.run(device_, part, chunk.count * item_size,
                          detail::kernels_for<detail::ScanKernels>(device_).scan);
        },
        detail::items_within(most_elements(), item_size));
  }

  detail::Arithmetic arithmetic_;
  ArrayOperands operands_;
  Device device_;
  detail::Output output_;
  Array input_;
  std::optional<Array> heads_;
};

}  // namespace

Array scan(const Array& input, const ScanOptions& options) {
  ScanCall call(input, options);
  call.run_batch(options);
  return std::move(call).finish();
}

RunningScan::RunningScan(const RunningScanOptions& options) : options_(options) {
  expect_scan_op(options.op);
}

Array RunningScan::process(const Array& chunk, const ChunkOptions& options) {
  if (chunk.rank() != 1) {
    throw InvalidArgument(
        fmt::format("scan: a chunk must be a vector, not of shape {}", detail::format_shape(chunk.shape())));
  }
  detail::expect_same_dtype("scan", dtype_, chunk.dtype());
  if (dtype_ && segmented_ != options.segments.has_value()) {
    throw InvalidArgument("scan: give segments with every chunk or with none");
  }
  const ScanOptions whole{.op = options_.op,
                          .exclusive = options_.exclusive,
                          .segments = options.segments,
                          .initial = options_.initial,
                          .dtype = options_.dtype,
                          .device = options_.device,
                          .out = options.out};
  ScanCall call(chunk, whole);
  detail::refuse_capture("RunningScan", call.device());
  if (chunk.size() > 0) {
    const detail::RunningState state = state_.copy_to(call.device());
    call.run_line(0, count_, state);
    state_ = state;
    count_ += chunk.size();
  }
  dtype_ = chunk.dtype();
  // The first `out` may have chosen it.
  if (options_.op == Op::sum) options_.dtype = call.result_dtype();
  segmented_ = options.segments.has_value();
  return std::move(call).finish();
}

}  // namespace isokern
