#include "ops/arrays/reduce/reduction.hpp"

#include <algorithm>
#include <cstdlib>

#include "backends/dispatch.hpp"
#include "core/operand_plan.hpp"
#include "isokern/detail/exact_sum.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/arrays/front.hpp"
#include "ops/arrays/line_work.hpp"
#include "ops/arrays/reduce/kernels.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

LineWork work_of(const Reduction& reduction, const Device& device) {
  return {reduction.arithmetic, device,
          reduction.rounds_once ? kernels_for<ExactSumKernels>(device).reduce
                                : kernels_for<ReduceKernels>(device).reduce};
}

/// The input with its reduced axes side by side, packed. They stay where they are if that needs no copy.
std::pair<Array, BatchShape> packed_lines(const Array& input, const Shape& axes) {
  const Shape kept = all_axes(input.rank(), axes);
  for (int place = 0;; ++place) {
    Shape order = kept;
    order.insert(order.begin() + place, axes);
    const Array arranged = input.transpose(order);
    if (arranged.is_contiguous() || place == std::ssize(kept))
      return {arranged.contiguous(), batch_along(arranged.shape(), place, static_cast<int>(axes.size()))};
  }
}

}  // namespace

void Reduction::run(const Device& device, const Array& input, Shape axes, const Array& output) const {
  if (input.size() == 0) return zero_bytes(output.device(), output.raw_data(), output.size_bytes());
  if ((rounds_once || arithmetic.commutes()) && !input.is_contiguous()) {
    const Shape strides = input.strides();
    std::ranges::stable_sort(axes, std::greater(), [&](int64_t axis) { return std::abs(strides[axis]); });
  }
  Shape kept = input.shape();
  for (const int64_t axis : axes) kept[axis] = 1;
  if (work_of(*this, device).run_in_place({}, input, axes, output.reshape(kept))) return;
  const auto [packed, shape] = packed_lines(input, axes);
  run_packed(device, packed, shape, output);
}

void Reduction::run_packed(const Device& device, const Array& input, const BatchShape& shape,
                           const Array& output) const {
  const bool resident = input.device() == device;
  if (const auto panels = panels_for(device, shape, arithmetic.widest_bytes(), resident); !panels.empty()) {
    for (const SlabPanel& panel : panels) {
      run_packed(device, panel.of(input, shape).contiguous(), {1, shape.length, panel.columns},
                 panel.of(output, {shape.outer, 1, shape.inner}).reshape({panel.columns}));
    }
    return;
  }
  const int64_t most = arithmetic.most_elements(device, resident);
  if (streams_lines(shape, most)) {
    for (int64_t line = 0; line < shape.outer; ++line) {
      const RunningState state = advance(device, {}, 0, input, line * shape.length, shape.length);
      copy(output.reshape({shape.outer}).slice(line, line + 1), result_of(state).reshape({1}));
    }
    return;
  }
  const Column columns[] = {input_column(input, 0, shape.length * shape.inner),
                            output_column(output, 0, shape.inner)};
  const auto work = [&](const Chunk& chunk) {
    work_of(*this, device)
        .run_packed({.input = chunk.columns[0], .output = chunk.columns[1]},
                    {chunk.count, shape.length, shape.inner}, false);
  };
  run_pipeline(device, shape.outer, columns, work, items_within(most, shape.length * shape.inner));
}

RunningState Reduction::advance(const Device& device, const RunningState& earlier, int64_t position,
                                const Array& input, int64_t first, int64_t count) const {
  RunningState state = earlier.copy_to(device);
  const Column columns[] = {input_column(input, first)};
  const auto work = [&](const Chunk& chunk) {
    work_of(*this, device)
        .run_packed({.input = chunk.columns[0], .position = position + chunk.first, .state = state.data()},
                    {1, chunk.count, 1}, false);
  };
  run_pipeline(device, count, columns, work,
               items_within(arithmetic.most_elements(device, input.device() == device), 1));
  return state;
}

Array Reduction::result_of(const RunningState& state) const {
  const RunningState on_host = state.copy_to(Device());
  const Array result = Array::empty({}, arithmetic.written());
  with_standard_floats([&] {
    if (rounds_once) {
      return visit_float(arithmetic.working, [&]<class T>(T) {
        *result.data<T>() = static_cast<ExactSum<T>*>(on_host.data())->rounded();
      });
    }
    visit_reduce_operator(arithmetic.working, arithmetic.op, [&]<class Operator>(const Operator& op) {
      const auto total = static_cast<Carry<typename Operator::Value>*>(on_host.data())->total(op);
      if constexpr (kLocates<Operator>) {
        *result.data<int64_t>() = total.index;
      } else {
        *static_cast<typename Operator::Element*>(result.raw_data()) = total;
      }
    });
  });
  return arithmetic.finished(result);
}

}  // namespace isokern::detail
