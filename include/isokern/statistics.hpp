#pragma once

#include <array>
#include <optional>

#include "isokern/fuse.hpp"

#pragma GCC visibility push(default)

// Each is a short formula over sums, maxima and the element-wise functions, which docs/statistics.md states.
// They take arrays or traced values, and have NumPy's or SciPy's dtypes and special values.
namespace isokern {

struct StatisticOptions {
  Axes axis{};
  /// Of the arithmetic and the result. Unless given, it is the input's for floats, and float64 for integers.
  std::optional<DType> dtype{};
  /// For `var` and `stddev`: the sum of squares is divided by the count less this.
  double ddof = 0;
  /// For `norm`, as in numpy.linalg.norm. Unless given, it is the root of the sum of squares.
  std::optional<double> ord{};
  bool keepdims = false;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

namespace detail {

enum class Statistic : uint8_t { any, all, mean, var, std, dot, norm, logsumexp, softmax, log_softmax };

Array statistic_of(Statistic statistic, std::initializer_list<Argument> arrays,
                   const StatisticOptions& options);
Traced statistic_of(Statistic statistic, std::span<const Traced> arrays, const StatisticOptions& options);

}  // namespace detail

#define ISOKERN_DEFINE_STATISTIC(name, statistic)                                      \
  inline Array name(const Array& x, const StatisticOptions& options = {}) {            \
    return detail::statistic_of(detail::Statistic::statistic, {x}, options);           \
  }                                                                                    \
  inline Traced name(const Traced& x, const StatisticOptions& options = {}) {          \
    return detail::statistic_of(detail::Statistic::statistic, std::array{x}, options); \
  }

ISOKERN_DEFINE_STATISTIC(any, any)
ISOKERN_DEFINE_STATISTIC(all, all)
ISOKERN_DEFINE_STATISTIC(mean, mean)
ISOKERN_DEFINE_STATISTIC(var, var)
/// NumPy's `std`, a name that C++ has taken.
ISOKERN_DEFINE_STATISTIC(stddev, std)
ISOKERN_DEFINE_STATISTIC(norm, norm)
ISOKERN_DEFINE_STATISTIC(logsumexp, logsumexp)
ISOKERN_DEFINE_STATISTIC(softmax, softmax)
ISOKERN_DEFINE_STATISTIC(log_softmax, log_softmax)

#undef ISOKERN_DEFINE_STATISTIC

/// The sum of products over the last axis of `a` and the one before the last of `b`. For two matrices it is
/// matmul(), which takes no traced values.
inline Array dot(const Array& a, const Array& b, const StatisticOptions& options = {}) {
  return detail::statistic_of(detail::Statistic::dot, {a, b}, options);
}
inline Traced dot(const Traced& a, const Traced& b, const StatisticOptions& options = {}) {
  return detail::statistic_of(detail::Statistic::dot, std::array{a, b}, options);
}

}  // namespace isokern

#pragma GCC visibility pop
