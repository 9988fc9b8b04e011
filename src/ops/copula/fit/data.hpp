#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isokern/array.hpp"
#include "isokern/detail/function_ref.hpp"

namespace isokern::detail {

/// How a fit speaks to its caller.
struct FitReports {
  FunctionRef<std::string(int64_t)> column_label;
  /// It may be empty.
  std::function<void(const std::string&)> on_warning;
  FunctionRef<void(double)> progress;
};

/// The checked rows of a fit, on the host. Those of weight 0 are left out.
struct FitData {
  /// A row for each variable. If one is discrete, as many more follow with the left limits.
  Array columns;
  std::vector<bool> is_discrete;
  /// None if they are all equal.
  std::vector<double> weights;
  bool has_nan = false;

  /// `table` is a contiguous float64 matrix with a row for each column. A variable is discrete unless its
  /// entry in `left_columns` is its own index. Throws InvalidArgument for what cannot be fitted, and warns of
  /// constant columns.
  FitData(const Array& table, std::span<const uint32_t> left_columns, const std::optional<Array>& row_weights,
          const FitReports& reports);

  int64_t variables() const { return std::ssize(is_discrete); }
  int64_t rows() const { return columns.shape()[1]; }
  /// Whether all variables are continuous, and all rows complete and of one weight.
  bool is_plain() const { return columns.shape()[0] == variables() && weights.empty() && !has_nan; }
};

}  // namespace isokern::detail
