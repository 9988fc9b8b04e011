#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "isokern/detail/function_ref.hpp"

namespace isokern::detail {

/// Finds the maximum of a function between the ends of a rising grid: the grid's best point, refined between
/// its neighbours by Brent's method until it is known to within `tolerance(x)`. The caller evaluates the
/// function.
class BrentMaximiser {
 public:
  struct Point {
    double x = 0;
    double value = 0;
  };

  BrentMaximiser(std::span<const double> grid, std::function<double(double)> tolerance);

  /// Where it needs the function next. There are none once it has ended.
  const std::vector<double>& wanted() const { return wanted_; }
  void tell(std::span<const double> values);
  const Point& best() const { return best_; }

 private:
  enum class Stage : uint8_t { grid, beside_end, refining };

  void take_grid(std::span<const double> values);
  void start_refining();
  void choose_step();

  std::function<double(double)> tolerance_;
  std::vector<double> wanted_;
  Stage stage_ = Stage::grid;
  Point best_;
  Point second_;
  Point third_;
  double low_ = 0;
  double high_ = 0;
  double last_step_ = 0;
  double step_before_ = 0;
  int turns_ = 0;
};

/// The same for a function that can be called at once.
BrentMaximiser::Point maximise(FunctionRef<double(double)> function, std::span<const double> grid,
                               std::function<double(double)> tolerance);

}  // namespace isokern::detail
