#include "ops/arrays/reduce/exact_integers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/operand_plan.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/reduce/reduction.hpp"

namespace isokern::detail {
namespace {

void add_totals(const Device& device, const Array& terms, const Shape& axes, std::span<ExactInteger> totals) {
  if (terms.size() / std::ssize(totals) > kLongestSafeLine) {
    const auto axis =
        static_cast<int>(std::ranges::max(axes, {}, [&](int64_t each) { return terms.shape()[each]; }));
    const int64_t extent = terms.shape()[axis];
    add_totals(device, terms.slice(0, extent / 2, axis), axes, totals);
    return add_totals(device, terms.slice(extent / 2, extent, axis), axes, totals);
  }
  const bool has_sign = is_signed(terms.dtype());
  const auto sums = [&](const Array& values) {
    const Arithmetic arithmetic = Arithmetic::of("sum", Op::sum, values.dtype(), {});
    Array result = Array::empty({std::ssize(totals)}, arithmetic.result, memory_of(device));
    Reduction{arithmetic}.run(device, values, axes, result);
    return result.to(Device());
  };
  // Of 64-bit terms the upper halves are summed too. What the wrapped sum has beyond them is the lower
  // halves'.
  const int shift = itemsize(terms.dtype()) == 8 ? 32 : 0;
  const Array wrapped = sums(terms);
  const Array upper =
      shift == 0 ? wrapped : sums(pieces_of(terms, has_sign ? DType::int32 : DType::uint32).slice(1, 2, -1));
  for (size_t line = 0; line < totals.size(); ++line) {
    const uint64_t bits = static_cast<const uint64_t*>(upper.raw_data())[line];
    const ExactInteger high = has_sign ? ExactInteger{static_cast<int64_t>(bits)} : ExactInteger{bits};
    totals[line] += high * (int64_t{1} << shift) +
                    (static_cast<const uint64_t*>(wrapped.raw_data())[line] - (bits << shift));
  }
}

}  // namespace

std::vector<ExactInteger> exact_totals(const Device& device, const Array& input, const Shape& axes) {
  int64_t lines = 1;
  for (const int64_t axis : all_axes(input.rank(), axes)) lines *= input.shape()[axis];
  std::vector<ExactInteger> totals(lines);
  if (input.size() > 0) add_totals(device, input, axes, totals);
  return totals;
}

Array fitted(std::span<const ExactInteger> totals, const Shape& shape, DType dtype) {
  Array result = Array::empty(shape, dtype);
  visit_dtype(dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      T* next = result.data<T>();
      for (const ExactInteger total : totals) {
        if (total < std::numeric_limits<T>::min() || total > std::numeric_limits<T>::max()) {
          throw InvalidArgument(fmt::format("sum: the exact sum {} does not fit {}; ask for {}", total,
                                            dtype_name(dtype),
                                            sizeof(T) < 8 ? "a wider dtype" : "the dtype float64"));
        }
        *next++ = static_cast<T>(total);
      }
    }
  });
  return result;
}

}  // namespace isokern::detail
