#include "ops/arrays/reduce/exact_integers.hpp"

#include <fmt/format.h>

#include <limits>

#include "isokern/error.hpp"
#include "ops/arrays/axes.hpp"
#include "ops/arrays/reduce/reduction.hpp"

namespace isokern::detail {

std::vector<ExactInteger> exact_totals(const Device& device, const Array& input, const BatchShape& shape) {
  std::vector<ExactInteger> totals(shape.lines());
  const DType dtype = input.dtype();
  const DType wide = is_signed(dtype) ? DType::int64 : DType::uint64;
  for (int64_t first = 0; first < shape.length && !totals.empty(); first += kLongestSafeLine) {
    const BatchShape part{shape.outer, std::min(kLongestSafeLine, shape.length - first), shape.inner};
    const Array terms = view_of(input, first * shape.inner, {part.outer, part.length, part.inner},
                                {shape.length * shape.inner, shape.inner, 1})
                            .contiguous();
    const auto sums = [&](bool widens) {
      Array result = Array::empty({shape.lines()}, wide);
      Reduction{{Op::sum, dtype, wide, wide, widens}}.run(device, terms, part, result);
      return result;
    };
    // Of 64-bit terms these are the upper halves. What the wrapped sum has beyond them is the lower halves'.
    const Array upper = sums(true);
    const Array wrapped = itemsize(dtype) == 8 ? sums(false) : upper;
    const int shift = itemsize(dtype) == 8 ? 32 : 0;
    for (int64_t line = 0; line < shape.lines(); ++line) {
      const uint64_t bits = static_cast<const uint64_t*>(upper.raw_data())[line];
      const ExactInteger high =
          is_signed(dtype) ? ExactInteger{static_cast<int64_t>(bits)} : ExactInteger{bits};
      totals[line] += high * (int64_t{1} << shift) +
                      (static_cast<const uint64_t*>(wrapped.raw_data())[line] - (bits << shift));
    }
  }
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
