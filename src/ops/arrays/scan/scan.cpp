#include "isokern/scan.hpp"

#include <fmt/format.h>

#include <utility>

#include "backends/dispatch.hpp"
#include "core/backend.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/arrays/front.hpp"
#include "ops/arrays/line_work.hpp"
#include "ops/arrays/plans.hpp"
#include "ops/arrays/scan/kernels.hpp"
#include "ops/output.hpp"
#include "ops/statistics/running_product.hpp"
#include "parallel/pipeline.hpp"

namespace isokern {
namespace {

using detail::ArrayOperands;
using detail::BatchShape;

void expect_scan_op(Op op) {
  if (detail::locates(op))
    throw InvalidArgument(fmt::format("scan: op must be prod, sum, min or max, not {}", op_name(op)));
}

void expect_segments(const Array& segments, const Shape& shape, int64_t length) {
  if (segments.size() > 0 && !detail::is_integral(segments.dtype())) {
    throw InvalidArgument(
        fmt::format("scan: segments must be bool or integers, not {}", dtype_name(segments.dtype())));
  }
  if (segments.shape() != shape && segments.shape() != Shape{length}) {
    throw InvalidArgument(fmt::format("scan: segments has shape {}; it needs the input's shape {}{}",
                                      detail::format_shape(segments.shape()), detail::format_shape(shape),
                                      shape.size() > 1 ? fmt::format(" or ({},)", length) : ""));
  }
}

detail::Output scan_output(const Array& input, const ScanOptions& options, const detail::ArraySpec& result) {
  detail::Output output("scan", options.out, result, input.device());
  output.expect_in_place_or_apart(input);
  if (options.segments) output.forbid_overlap(*options.segments);
  return output;
}

/// Each part is a line of its own. The initial value is real, so it needs the parts scanned apart.
void scan_parts(const Array& input, ScanOptions options, const Array& output) {
  const Array parts = detail::parts_of(input);
  const Array results = detail::parts_of(output);
  const int64_t width = options.initial ? 1 : 2;
  if (options.segments && options.segments->shape() == input.shape()) {
    Shape shape = input.shape();
    Shape strides = options.segments->strides();
    shape.push_back(width);
    strides.push_back(0);
    options.segments = options.segments->as_strided(shape, strides);
  }
  options.dtype = results.dtype();
  for (int64_t first = 0; first < 2; first += width) {
    options.out = results.slice(first, first + width, -1);
    scan(parts.slice(first, first + width, -1), options);
    options.initial = 0;
  }
}

detail::LineWork scan_work(const detail::Arithmetic& arithmetic, const Device& device) {
  return {arithmetic, device, detail::kernels_for<detail::ScanKernels>(device).scan};
}

/// A scan of real numbers whose arguments have been checked.
class ScanCall {
 public:
  ScanCall(const detail::ScanPlan& plan, const Array& input, const ScanOptions& options, const Array& output)
      : work_(scan_work(plan.arithmetic,
                        detail::choose_device(options.device, input.device(), plan.arithmetic.demand()))),
        shape_(detail::batch_along(input.shape(), plan.axis)),
        operands_{.exclusive = options.exclusive,
                  .heads_shared = options.segments && options.segments->shape() != input.shape(),
                  .has_initial = options.initial.has_value(),
                  .initial_bits = options.initial ? plan.arithmetic.initial_bits(*options.initial) : 0},
        input_(input),
        output_(output) {
    if (options.segments) heads_ = detail::nonzero_flags(*options.segments);
  }

  const Device& device() const { return work_.device; }

  void run_batch(const ScanOptions& options, int axis) {
    if (input_.size() == 0 || run_in_place(axis)) return;
    input_ = input_.contiguous();
    if (const auto panels =
            detail::panels_for(device(), shape_, work_.arithmetic.widest_bytes(), is_resident());
        !panels.empty()) {
      for (const detail::SlabPanel& panel : panels) run_panel(panel, options);
      return;
    }
    if (detail::streams_lines(shape_, most_elements())) {
      for (int64_t line = 0; line < shape_.outer; ++line)
        run_line(line, 0, detail::RunningState().copy_to(device()));
      return;
    }
    ArrayOperands part = operands_;
    if (heads_ && operands_.heads_shared) {
      heads_ = heads_->to(device());
      part.heads = static_cast<const uint8_t*>(heads_->raw_data());
    }
    run(part, 0, shape_.outer, shape_.length * shape_.inner, operands_.heads_shared ? std::nullopt : heads_,
        [&](const detail::Chunk& chunk) { return BatchShape{chunk.count, shape_.length, shape_.inner}; });
  }

  /// Scans one line onward from `state`, which holds `position` elements.
  void run_line(int64_t line, int64_t position, const detail::RunningState& state) {
    input_ = input_.contiguous();
    ArrayOperands part = operands_;
    part.state = state.data();
    run(part, line * shape_.length, shape_.length, 1, heads_, [&](const detail::Chunk& chunk) {
      part.position = position + chunk.first;
      return BatchShape{1, chunk.count, 1};
    });
  }

 private:
  bool is_resident() const { return input_.device() == device() && output_.device() == device(); }
  int64_t most_elements() const { return work_.arithmetic.most_elements(device(), is_resident()); }

  bool run_in_place(int axis) const {
    if (heads_ && heads_->device() != input_.device()) return false;
    ArrayOperands whole = operands_;
    if (heads_) whole.heads = static_cast<const uint8_t*>(heads_->raw_data());
    return work_.run_in_place(whole, input_, {axis}, output_);
  }

  void run_panel(const detail::SlabPanel& panel, ScanOptions options) const {
    if (heads_) options.segments = operands_.heads_shared ? *heads_ : panel.of(*heads_, shape_);
    options.axis = 0;
    options.device = device();
    options.out = panel.of(output_, shape_);
    scan(panel.of(input_, shape_), options);
  }

  /// Sends `count` items of `item_size` elements, from element `first` on, through the kernel.
  void run(ArrayOperands& part, int64_t first, int64_t count, int64_t item_size,
           const std::optional<Array>& heads,
           detail::FunctionRef<BatchShape(const detail::Chunk&)> describe) const {
    const detail::Column columns[] = {
        detail::input_column(input_, first, item_size), detail::output_column(output_, first, item_size),
        heads ? detail::input_column(*heads, operands_.heads_shared ? 0 : first, item_size)
              : detail::Column{}};
    detail::run_pipeline(
        device(), count, std::span(columns, heads ? 3 : 2),
        [&](const detail::Chunk& chunk) {
          const BatchShape shape = describe(chunk);
          part.input = chunk.columns[0];
          part.output = chunk.columns[1];
          if (heads) part.heads = static_cast<const uint8_t*>(chunk.columns[2]);
          work_.run_packed(part, shape, true);
        },
        detail::items_within(most_elements(), item_size));
  }

  detail::LineWork work_;
  BatchShape shape_;
  ArrayOperands operands_;
  Array input_;
  const Array& output_;
  std::optional<Array> heads_;
};

}  // namespace

detail::ScanPlan::ScanPlan(const ArraySpec& input, const ScanOptions& options)
    : arithmetic(Arithmetic::of_parts("scan", options.op, input.dtype, options.dtype, options.out)),
      axis(resolve_axis("scan", options.axis, input.rank())),
      result{input.shape, is_complex(input.dtype) ? complex_dtype(arithmetic.result) : arithmetic.result} {
  expect_scan_op(options.op);
  if (options.initial) arithmetic.initial_bits(*options.initial);
  if (options.segments) expect_segments(*options.segments, input.shape, input.shape[axis]);
}

void detail::ScanPlan::run(const Array& input, const ScanOptions& options, const Array& output) const {
  if (options.op == Op::prod) {
    const Device device = choose_device(options.device, input.device(), arithmetic.demand());
    return scan_product(arithmetic, device, input, axis, options, output);
  }
  if (!is_complex(input.dtype())) return ScanCall(*this, input, options, output).run_batch(options, axis);
  ScanOptions along = options;
  along.axis = axis;
  scan_parts(input, std::move(along), output);
}

Array scan(const Array& input, const ScanOptions& options) {
  const detail::ScanPlan plan(detail::spec_of(input), options);
  detail::Output output = scan_output(input, options, plan.result);
  plan.run(input, options, output.target());
  return std::move(output).finish();
}

RunningScan::RunningScan(const RunningScanOptions& options) : options_(options) {
  expect_scan_op(options.op);
  detail::expect_continuable(options.op);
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
  if (detail::is_complex(chunk.dtype())) detail::refuse_dtype(chunk.dtype());
  const detail::ScanPlan plan(detail::spec_of(chunk), whole);
  detail::Output output = scan_output(chunk, whole, plan.result);
  ScanCall call(plan, chunk, whole, output.target());
  detail::refuse_capture("RunningScan", call.device());
  if (chunk.size() > 0) {
    const detail::RunningState state = state_.copy_to(call.device());
    call.run_line(0, count_, state);
    state_ = state;
    count_ += chunk.size();
  }
  dtype_ = chunk.dtype();
  // The first `out` may have chosen it.
  if (options_.op == Op::sum) options_.dtype = plan.result.dtype;
  segmented_ = options.segments.has_value();
  return std::move(output).finish();
}

}  // namespace isokern
