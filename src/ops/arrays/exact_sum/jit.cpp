#include <algorithm>

#include "backends/jit/batch.hpp"
#include "backends/jit/memory.hpp"
#include "core/dtypes.hpp"
#include "isokern/detail/exact_sum.hpp"
#include "ops/arrays/access/jit.hpp"
#include "ops/arrays/reduce/kernels.hpp"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail {
namespace {

template <class T>
void sum_lines(const Device& device, const ArrayOperands& operands) {
  constexpr int64_t kSumBytes = sizeof(ExactSum<T>);
  jit::Batch batch(device);
  const int64_t threads = batch.group_threads();
  const int64_t share = 128 * threads;
  const int64_t copies = batch.context().limits().shared_bytes >= 32 << 10 ? 32 : 16;
  const KernelLines shape(operands);
  jit::Constants constants =
      access_constants(operands.dtype, operands.input_dtype, operands.output_dtype,
                       shape.input.layout.has_many_axes() || shape.output.layout.has_many_axes());
  constants.insert(
      constants.end(),
      {{"THREADS", threads}, {"LIMBS", ExactSum<T>::kLimbs}, {"SHARE", share}, {"COPIES", copies}});
  const auto launch = [&](const char* function, int64_t groups, void* sums, int64_t first_line,
                          int64_t lines) {
    batch.add({"ops/arrays/exact_sum/exact_sum.cl", function, constants}, groups,
              access_arguments(shape.input, shape.output) + jit::Arguments{{"sums", sums},
                                                                           {"first_line", first_line},
                                                                           {"lines", lines},
                                                                           {"length", shape.length},
                                                                           {"inner", shape.columns}});
  };

  if (operands.state != nullptr) {
    launch("add_long_lines", ceil_div(shape.length, share), operands.state, 0, 1);
    launch("carry_sum", 1, operands.state, 0, 1);
  } else if (shape.length <= tuning::exact_sum::kShortLineTerms &&
             shape.count() >= tuning::exact_sum::kFewestShortLines) {
    launch("sum_short_lines", ceil_div(shape.count(), threads), nullptr, 0, shape.count());
  } else {
    const int64_t at_once = std::min(
        {shape.count(), tuning::exact_sum::kLinesAtOnce, batch.context().launch_bytes() / kSumBytes});
    void* sums = batch.scratch(at_once * kSumBytes);
    for (int64_t first = 0; first < shape.count(); first += at_once) {
      const int64_t lines = std::min(at_once, shape.count() - first);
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

ExactSumKernels ExactSumKernels::jit() { return {sum_exactly}; }

}  // namespace isokern::detail
