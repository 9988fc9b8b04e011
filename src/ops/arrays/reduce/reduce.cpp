#include "isokern/reduce.hpp"

#include <fmt/format.h>

#include <utility>

#include "backends/dispatch.hpp"
#include "core/placement.hpp"
#include "isokern/detail/exact_sum.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/front.hpp"
#include "ops/arrays/reduce/kernels.hpp"
#include "ops/output.hpp"
#include "parallel/pipeline.hpp"

namespace isokern {
namespace {

using detail::BatchShape;
using detail::RunningState;

void expect_sum_if_exact(Op op, bool exact) {
  if (exact && op != Op::sum)
    throw InvalidArgument(fmt::format("{}: exact applies to sums alone; leave it out", op_name(op)));
}

/// What is computed, once it is checked.
class Reduction {
 public:
  Reduction(Op op, DType dtype, bool exact)
      : op_(op), dtype_(dtype), exact_(exact && detail::is_float(dtype)) {
    detail::expect_wide_dtype(op_name(op), dtype);
    expect_sum_if_exact(op, exact);
  }

  DType result_dtype() const { return detail::locates(op_) ? DType::int64 : dtype_; }

  void expect_elements(int64_t count) const {
    if (count == 0 && op_ != Op::sum) {
      throw InvalidArgument(fmt::format("{}: there are no elements to choose from", op_name(op_)));
    }
  }

  void run_batch(const Device& device, const Array& input, const BatchShape& shape,
                 const Array& output) const {
    const detail::Column columns[] = {detail::input_column(input, 0, shape.length * shape.inner),
                                      detail::output_column(output, 0, shape.inner)};
    detail::run_pipeline(device, shape.outer, columns, [&](const detail::Chunk& chunk) {
      kernel(device)(device, {.dtype = dtype_,
                              .op = op_,
                              .shape = {chunk.count, shape.length, shape.inner},
                              .input = chunk.columns[0],
                              .output = chunk.columns[1]});
    });
  }

  /// A copy of `earlier`, which holds `position` elements, with `count` more from element `first` of `input`.
  RunningState advance(const Device& device, const RunningState& earlier, int64_t position,
                       const Array& input, int64_t first, int64_t count) const {
    RunningState state = earlier.copy_to(device);
    const detail::Column columns[] = {detail::input_column(input, first)};
    detail::run_pipeline(device, count, columns, [&](const detail::Chunk& chunk) {
      kernel(device)(device, {.dtype = dtype_,
                              .op = op_,
                              .shape = {1, chunk.count, 1},
                              .input = chunk.columns[0],
                              .position = position + chunk.first,
                              .state = state.data()});
    });
    return state;
  }

  /// The result of a state that holds some elements, as a host array of no axes.
  Array result_of(const RunningState& state) const {
    const RunningState on_host = state.copy_to(Device());
    Array result = Array::empty({}, result_dtype());
    detail::with_standard_floats([&] { finish(on_host.data(), result.raw_data()); });
    return result;
  }

 private:
  detail::ReduceKernel kernel(const Device& device) const {
    return exact_ ? detail::kernels_for<detail::ExactSumKernels>(device).reduce
                  : detail::kernels_for<detail::ReduceKernels>(device).reduce;
  }

  void finish(void* state, void* result) const {
    if (exact_) {
      return detail::visit_float(dtype_, [&]<class T>(T) {
        *static_cast<T*>(result) = static_cast<detail::ExactSum<T>*>(state)->rounded();
      });
    }
    detail::visit_reduce_operator(dtype_, op_, [&]<class Operator>(const Operator& op) {
      detail::StoreReduced<Operator>{result}(
          0, static_cast<detail::Carry<typename Operator::Value>*>(state)->total(op));
    });
  }

  Op op_;
  DType dtype_;
  bool exact_;
};

}  // namespace

Array reduce(const Array& input, Op op, const ReduceOptions& options) {
  const Reduction reduction(op, input.dtype(), options.exact);
  BatchShape shape{.length = input.size()};
  Shape result_shape;
  if (options.axis) {
    const int axis = detail::resolve_axis(op_name(op), *options.axis, input.rank());
    shape = detail::batch_along(input.shape(), axis);
    result_shape = input.shape();
    result_shape.erase(result_shape.begin() + axis);
  }
  reduction.expect_elements(shape.length);
  const Device device =
      detail::choose_device(options.device, input.device(), detail::demand_of(input.dtype()));
  detail::Output output(op_name(op), options.out, std::move(result_shape), reduction.result_dtype(),
                        input.device());
  output.forbid_overlap(input);

  const Array& target = output.target();
  const Array packed = input.contiguous();
  const bool resident = input.device() == device;
  if (input.size() == 0) {
    detail::zero_bytes(target.device(), target.raw_data(), target.size_bytes());
  } else if (const auto panels = detail::panels_for(device, shape, input.dtype(), resident);
             !panels.empty()) {
    for (const detail::SlabPanel& panel : panels) {
      const Array results = panel.of(target, {shape.outer, 1, shape.inner}).reshape({panel.columns});
      reduce(panel.of(packed, shape), op,
             {.axis = 0, .exact = options.exact, .device = device, .out = results});
    }
  } else if (detail::streams_lines(device, shape, input.dtype(), resident)) {
    for (int64_t line = 0; line < shape.outer; ++line) {
      const RunningState state = reduction.advance(device, {}, 0, packed, line * shape.length, shape.length);
      copy(target.reshape({shape.outer}).slice(line, line + 1), reduction.result_of(state).reshape({1}));
    }
  } else {
    reduction.run_batch(device, packed, shape, target);
  }
  return std::move(output).finish();
}

RunningReduce::RunningReduce(const RunningReduceOptions& options) : options_(options) {
  expect_sum_if_exact(options.op, options.exact);
}

void RunningReduce::add(const Array& chunk) {
  const Reduction reduction(options_.op, chunk.dtype(), options_.exact);
  detail::expect_same_dtype(op_name(options_.op), dtype_, chunk.dtype());
  const Device device =
      detail::choose_device(options_.device, chunk.device(), detail::demand_of(chunk.dtype()));
  if (chunk.size() > 0)
    state_ = reduction.advance(device, state_, count_, chunk.contiguous(), 0, chunk.size());
  count_ += chunk.size();
  dtype_ = chunk.dtype();
}

Array RunningReduce::result() const {
  if (!dtype_)
    throw InvalidArgument(fmt::format("{}: add a chunk before asking for the result", op_name(options_.op)));
  const Reduction reduction(options_.op, *dtype_, options_.exact);
  reduction.expect_elements(count_);
  return count_ == 0 ? Array::zeros({}, *dtype_) : reduction.result_of(state_);
}

}  // namespace isokern
