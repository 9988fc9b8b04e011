#include <fmt/format.h>

#include "core/dtypes.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "isokern/math.hpp"
#include "mpi/arrays.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/output.hpp"

// The formulas of ops/statistics, with sums that run over the ranks.
namespace isokern::detail::distributed {
namespace {

Array quotient(const Array& total, double divisor) {
  Array result = Array::empty({}, total.dtype());
  run_inner([](std::span<const Traced> x) { return TracedList{x[0] / x[1]}; }, {total, divisor}, {result});
  return result;
}

Array moment(const Ranks& ranks, const Array& part, const StatisticOptions& options, bool is_variance) {
  const std::string_view name = is_variance ? "var" : "mean";
  return Call::run(ranks, name, [&](Call& call) {
    const DType result = options.dtype.value_or(is_integral(part.dtype()) ? DType::float64 : part.dtype());
    if (is_complex(part.dtype())) refuse_dtype(part.dtype());
    if (!is_float(result))
      throw InvalidArgument(fmt::format("{}: dtype must be a float, not {}", name, dtype_name(result)));
    if (options.axis.numbers() || options.keepdims)
      throw InvalidArgument(
          fmt::format("{}: over ranks it takes all elements, and no axis or keepdims", name));
    const DType working = is_half(result) ? DType::float32 : result;
    const Device device = choose_device(options.device, part.device(),
                                        {working == DType::float64 || part.dtype() == DType::float64, true});
    Output output(name, options.out, {}, result, part.device());
    call.expect_alike({{"the dtype", static_cast<uint64_t>(part.dtype())},
                       {"the result's dtype", static_cast<uint64_t>(result)},
                       {"ddof", hash_of_record(options.ddof)}});
    const auto count = static_cast<double>(call.starts_of(part.size()).back());
    const Array values = cast(part, working);
    Array value = quotient(ordered_sum(call, values, device), count);
    if (is_variance) {
      const Array squares = Array::empty(values.shape(), working, device);
      run_inner([](std::span<const Traced> x) { return TracedList{square(x[0] - x[1])}; }, {values, value},
                {squares});
      value = quotient(ordered_sum(call, squares, device), std::max(count - options.ddof, 0.0));
    }
    copy(output.target(), cast(value, result));
    return std::move(output).finish();
  });
}

}  // namespace

Array mean(const Ranks& ranks, const Array& part, const StatisticOptions& options) {
  return moment(ranks, part, options, false);
}

Array var(const Ranks& ranks, const Array& part, const StatisticOptions& options) {
  return moment(ranks, part, options, true);
}

}  // namespace isokern::detail::distributed
