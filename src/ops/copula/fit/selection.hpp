#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "isokern/copula/vine.hpp"
#include "isokern/detail/function_ref.hpp"
#include "ops/copula/kernels/kernels.hpp"

namespace isokern::detail {

/// For each row, the ends of the range that a number is known to lie in. They are equal where it is not tied.
struct Bounds {
  const double* lows;
  const double* highs;
};

/// The ends of a range may be 0 and 1, whatever the clip of a fit.
inline constexpr Clip kBoundsClip = {0x1p-53, 0x1p-53};

/// The arguments of one pair copula: contiguous float64 in the device's memory.
struct PairSample {
  double* first;
  double* second;
  int64_t rows;
  double tau;  ///< NaN if one is constant.
  /// Whether one has heavy ties.
  bool is_tied = false;
  /// Of both arguments. With them, the likelihood is that of the ranges.
  std::optional<std::array<Bounds, 2>> bounds{};
};

struct Selection {
  std::vector<copula::Family> families;
  std::vector<int> rotations;
  copula::Criterion criterion;
  Clip clip;
  Device device;
};

/// The best candidate for each sample. `progress` hears on the caller's thread what share is done.
std::vector<copula::Pair> select_pairs(const Selection& selection, std::span<const PairSample> samples,
                                       FunctionRef<void(double)> progress);

/// For each sample, the most likely copula of the family and rotation that its edge has.
std::vector<copula::Pair> refit_pairs(const Selection& selection, std::span<const PairSample> samples,
                                      std::span<const copula::Edge> edges);

}  // namespace isokern::detail
