#include "isokern/partial_moments.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "backends/cpu/float_mode.hpp"
#include "core/dtypes.hpp"
#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/math.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/statistics/tuning.hpp"

namespace isokern {
namespace {

// Users store these words: "IKVAR" with the version of their layout, the result's dtype, and the two sums.
constexpr int64_t kVarianceTag = 0x494B'5641'5200'0001;
constexpr int64_t kVarianceHeaderWords = 2;

PartialSum exact_sum_of(const std::vector<double>& terms) {
  return PartialSum(Array::from(terms), Device("serial"));
}

/// Numbers that add up to it exactly. There is none after one that is not finite.
std::vector<double> terms_of(PartialSum sum) {
  std::vector<double> terms;
  while (terms.empty() || (terms.back() != 0 && std::isfinite(terms.back()))) {
    terms.push_back(sum.result().item<double>());
    sum = sum + exact_sum_of({-terms.back()});
  }
  return terms;
}

detail::TracedList value_and_square(std::span<const Traced> given) {
  const Traced x = given[0].astype(DType::float64);
  const Traced square = x * x;
  return {x, square, where(isfinite(square), fma(x, x, -square), 0)};
}

}  // namespace

Array PartialMean::result() const {
  const Array total = sum_.as_float();
  Array mean = Array::empty({}, total.dtype());
  detail::run_inner([](std::span<const Traced> x) { return detail::TracedList{x[0] / x[1]}; },
                    {total, static_cast<double>(count())}, {mean});
  return mean;
}

PartialVar::PartialVar(const Array& part, const std::optional<Device>& device)
    : dtype_(detail::is_float(part.dtype()) && part.dtype() != DType::float64 ? DType::float32
                                                                              : DType::float64),
      sum_(exact_sum_of({})),
      squares_(sum_) {
  if (detail::is_complex(part.dtype())) detail::refuse_dtype(part.dtype());
  const Device chosen = detail::choose_device(device, part.device(), {.fp64 = true});
  const Array elements = part.contiguous().reshape({part.size()});
  for (int64_t first = 0; first < part.size(); first += detail::tuning::statistics::kElementsSquaredAtOnce) {
    detail::InterruptScope::poll();
    const int64_t size = std::min(detail::tuning::statistics::kElementsSquaredAtOnce, part.size() - first);
    const Array values = Array::empty({size}, DType::float64, chosen);
    const Array squares = Array::empty({2 * size}, DType::float64, chosen);
    detail::run_inner(value_and_square, {elements.slice(first, first + size)},
                      {values, squares.slice(0, size), squares.slice(size, 2 * size)});
    sum_ = sum_ + PartialSum(values, chosen);
    squares_ = squares_ + PartialSum(squares, chosen);
  }
}

PartialVar PartialVar::operator+(const PartialVar& other) const {
  if (dtype_ != other.dtype_) {
    throw InvalidArgument(fmt::format("a partial variance of {} cannot be added to one of {}",
                                      dtype_name(other.dtype_), dtype_name(dtype_)));
  }
  return {dtype_, sum_ + other.sum_, squares_ + other.squares_};
}

// n sum(x^2) - sum(x)^2 is a sum of products of two floats, each of which is exactly two floats. All are
// scaled by a power of two near 1 / n, so that they overflow no sooner than the sum of squares.
Array PartialVar::result(double ddof) const {
  const detail::StandardFloatMode float_mode;
  const double scale = std::ldexp(1.0, -std::bit_width(static_cast<uint64_t>(count())));
  const auto n = static_cast<double>(count());
  std::vector<double> terms;
  const auto add_product = [&](double a, double b) {
    terms.insert(terms.end(), {a * b, std::fma(a, b, -(a * b))});
  };
  const std::vector<double> sums = terms_of(sum_);
  const std::vector<double> squares = terms_of(squares_);
  for (const double term : squares) add_product(n * scale, term);
  for (const double a : sums) {
    for (const double b : sums) add_product(-a * scale, b);
  }
  double spread = std::max(exact_sum_of(terms).result().item<double>(), 0.0);
  if (std::isinf(squares[0]) && std::isfinite(sums[0])) spread = squares[0];
  return detail::cast(Array::from<double>({spread / (n * scale) / std::max(n - ddof, 0.0)}), dtype_)
      .reshape({});
}

Array PartialVar::state() const {
  std::vector<int64_t> words{kVarianceTag, static_cast<int64_t>(dtype_)};
  for (const PartialSum& sum : {sum_, squares_}) {
    const std::vector<int64_t> own = sum.state().to_vector<int64_t>();
    words.insert(words.end(), own.begin(), own.end());
  }
  return Array::from(words);
}

PartialVar PartialVar::from_state(const Array& state) {
  const int64_t each = exact_sum_of({}).state().size();
  if (state.dtype() == DType::int64 && state.shape() == Shape{kVarianceHeaderWords + 2 * each}) {
    const std::vector<int64_t> words = state.to_vector<int64_t>();
    const auto sum_at = [&](int64_t first) {
      return PartialSum::from_state(state.slice(first, first + each));
    };
    for (const DType dtype : {DType::float32, DType::float64}) {
      if (words[0] == kVarianceTag && words[1] == static_cast<int64_t>(dtype))
        return {dtype, sum_at(kVarianceHeaderWords), sum_at(kVarianceHeaderWords + each)};
    }
  }
  throw FormatError("this is no state of a partial variance, or one from a later version");
}

}  // namespace isokern
