#include <algorithm>

#include "backends/jit/batch.hpp"
#include "backends/jit/memory.hpp"
#include "isokern/detail/exact_sum.hpp"
#include "ops/arrays/reduce/kernels.hpp"

namespace isokern::detail {
namespace {

template <class T>
void sum_lines(const Device& device, const ArrayOperands& operands) {
  constexpr int64_t kSumBytes = sizeof(ExactSum<T>);
  jit::Batch batch(device);
  const int64_t threads = batch.group_threads();
  const int64_t share = 128 * threads;
  const int64_t copies = batch.context().limits().shared_bytes >= 32 << 10 ? 32 : 16;
  const jit::Constants constants = {{"THREADS", threads},
                                    {"WIDE", sizeof(T) == 8},
                                    {"LIMBS", ExactSum<T>::kLimbs},
                                    {"SHARE", share},
                                    {"COPIES", copies}};
  const BatchShape& shape = operands.shape;
  const auto launch = [&](const char* function, int64_t groups, void* sums, int64_t first_line,
                          int64_t lines) {
    batch.add({"ops/arrays/exact_sum/exact_sum.cl", function, constants}, groups,
              {{"terms", operands.input},
               {"sums", sums},
               {"results", operands.output},
               {"first_line", first_line},
               {"lines", lines},
               {"length", shape.length},
               {"inner", shape.inner}});
  };

  if (operands.state != nullptr) {
    launch("add_long_lines", ceil_div(shape.length, share), operands.state, 0, 1);
    launch("carry_sum", 1, operands.state, 0, 1);
  } else if (shape.length <= 512 && shape.lines() >= 1024) {
    launch("sum_short_lines", ceil_div(shape.lines(), threads), nullptr, 0, shape.lines());
  } else {
    const int64_t at_once =
        std::min({shape.lines(), int64_t{8192}, batch.context().launch_bytes() / kSumBytes});
    void* sums = batch.scratch(at_once * kSumBytes);
    for (int64_t first = 0; first < shape.lines(); first += at_once) {
      const int64_t lines = std::min(at_once, shape.lines() - first);
      batch.submit();
      jit::clear_bytes(batch.context(), sums, lines * kSumBytes);
      launch("add_long_lines", lines * ceil_div(shape.length, share), sums, first, lines);
      launch("round_sums", ceil_div(lines, threads), sums, first, lines);
    }
  }
  batch.submit();
}

void sum_exactly(const Device& device, const ArrayOperands& operands) {
  visit_float(operands.dtype, [&](auto term) { sum_lines<decltype(term)>(device, operands); });
}

}  // namespace

ExactSumKernels ExactSumKernels::jit() { return {{sum_exactly}}; }

}  // namespace isokern::detail
