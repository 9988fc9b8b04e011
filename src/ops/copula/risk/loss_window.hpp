#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "isokern/copula/risk.hpp"
#include "isokern/reduce.hpp"

namespace isokern::detail {

/// One level's figures from a stream of losses. It keeps the losses near the value at risk, drops the lesser
/// ones, and adds up the greater ones exactly. So the figures do not depend on when it narrows. Its methods
/// need standard floats.
class LossWindow {
 public:
  /// For `total` losses. The window reaches `reach` standard deviations of the rank to either side. Sums are
  /// taken around `origin`, a typical loss, so that their squares do not cancel.
  LossWindow(double level, int64_t total, double reach, double origin);

  /// Losses up to this one may be left out of add().
  double floor() const { return floor_; }

  /// `seen` counts all losses so far, with these and with those that were left out.
  void add(std::span<const double> losses, int64_t seen);

  /// None if the stream has strayed out of the window, and must be run again with a greater reach.
  std::optional<copula::Risk> finish() &&;

 private:
  /// The loss that has this many before it in descending order, if it is kept.
  std::optional<double> kept_at(int64_t rank) const;
  /// Moves the greatest kept loss to the sums.
  void lower_ceiling();
  void settle_sums();

  double level_;
  int64_t total_;
  double reach_;
  double origin_;

  /// The losses strictly between the floor and the ceiling, and how often each has come.
  std::map<double, int64_t> kept_;
  int64_t kept_count_ = 0;
  double floor_ = -HUGE_VAL;
  double ceiling_ = HUGE_VAL;

  // Of the losses from the ceiling on, less the origin. The vectors hold terms that the sums still lack.
  int64_t greater_count_ = 0;
  std::vector<double> terms_;
  std::vector<double> squares_;
  PartialSum sum_;
  PartialSum sum_of_squares_;
};

/// How many of `total` losses come before the value at risk in descending order.
int64_t losses_beyond(double level, int64_t total);

}  // namespace isokern::detail
