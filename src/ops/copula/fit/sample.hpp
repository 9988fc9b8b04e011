#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "isokern/array.hpp"
#include "ops/copula/kernels/kernels.hpp"

namespace isokern::detail {

/// For each row, the ends of the range that a number is known to lie in. They are equal where it is not tied.
struct Bounds {
  Array lows;
  Array highs;
};

/// The ends of a range may be 0 and 1, whatever the clip of a fit.
inline constexpr Clip kBoundsClip = {0x1p-53, 0x1p-53};

/// The arguments of one pair copula: contiguous float64 vectors in the device's memory.
struct PairSample {
  Array first;
  Array second;
  double tau = NAN;  ///< NaN if one is constant.
  /// Whether one has heavy ties.
  bool is_tied = false;
  /// Of both arguments. With them, the likelihood is that of the ranges, and none of what follows is given.
  std::optional<std::array<Bounds, 2>> bounds{};
  /// If an argument is discrete. The left limit of a continuous one is itself.
  std::optional<std::array<Array, 2>> left_limits{};
  /// On the host, or none.
  std::span<const double> weights{};
  bool may_have_nan = false;
  /// Discrete variables that are given the same others can have a tau of the wrong sign.
  bool has_sure_sign = true;

  int64_t rows() const { return first.size(); }
};

/// A sample's rows that have no NaN, on the host. What the sample lacks is empty, and weights have the
/// mean 1.
struct CompleteRows {
  std::array<std::vector<double>, 2> values;
  std::array<std::vector<double>, 2> left_limits;
  std::vector<double> weights;

  explicit CompleteRows(const PairSample& sample);

  int64_t size() const { return std::ssize(values[0]); }
  double weight(int64_t row) const { return weights.empty() ? 1 : weights[row]; }
};

}  // namespace isokern::detail
