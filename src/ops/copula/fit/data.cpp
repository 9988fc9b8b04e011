#include "ops/copula/fit/data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/tasks.hpp"

namespace isokern::detail {
namespace {

/// Over the greatest, so that no sum of them overflows.
std::vector<double> checked_weights(const Array& given, int64_t rows) {
  expect_real("fit", spec_of(given));
  if (given.rank() != 1 || given.size() != rows) {
    throw InvalidArgument(fmt::format(
        "fit: weights must be a vector with a number for each of the {} rows, not of the shape {}", rows,
        format_shape(given.shape())));
  }
  std::vector<double> weights = real_numbers(given).to_vector<double>();
  const auto bad =
      std::ranges::find_if_not(weights, [](double each) { return each >= 0 && std::isfinite(each); });
  if (bad != weights.end()) {
    throw InvalidArgument(
        fmt::format("fit: the weight of row {} is {}; weights must be finite and not negative",
                    bad - weights.begin(), *bad));
  }
  const double most = std::ranges::max(weights);
  with_standard_floats([&] {
    for (double& each : weights) each = most > 0 ? each / most : 0;
  });
  return weights;
}

void expect_probability(const std::string& label, double u, int64_t row) {
  if (u >= 0 && u <= 1) return;
  throw InvalidArgument(fmt::format(
      "fit: {} is {} in row {}; the numbers must lie in [0, 1], as pseudo_obs makes them", label, u, row));
}

/// Returns whether a number is missing. `lefts` is null for a continuous variable.
bool check_variable(const double* values, const double* lefts, std::span<const double> weights, int64_t rows,
                    int64_t variable, const FitReports& reports) {
  const std::string label = reports.column_label(variable);
  const std::string left_label = "the left limit of " + label;
  int64_t numbers = 0;
  int64_t missing = 0;
  double least = 1;
  double most = 0;
  for_each_polled(0, rows, [&](int64_t row) {
    if (!weights.empty() && weights[row] == 0) return;
    if (std::isnan(values[row]) || (lefts != nullptr && std::isnan(lefts[row]))) {
      ++missing;
      return;
    }
    expect_probability(label, values[row], row);
    if (lefts != nullptr) expect_probability(left_label, lefts[row], row);
    if (lefts != nullptr && lefts[row] > values[row]) {
      throw InvalidArgument(fmt::format("fit: {} is {} in row {}, which is above its value {}", left_label,
                                        lefts[row], row, values[row]));
    }
    ++numbers;
    least = std::min(least, values[row]);
    most = std::max(most, values[row]);
  });
  if (numbers < 2)
    throw InvalidArgument(
        fmt::format("fit: {} needs at least 2 numbers that are not NaN, and has {}", label, numbers));
  if (reports.on_warning && least == most)
    reports.on_warning(label + " is constant, and is taken as independent");
  return missing > 0;
}

}  // namespace

FitData::FitData(const Array& table, std::span<const uint32_t> left_columns,
                 const std::optional<Array>& row_weights, const FitReports& reports)
    : columns(table.to(Device())) {
  const int64_t all_rows = rows();
  if (all_rows < 2) throw InvalidArgument(fmt::format("fit: needs at least 2 rows, not {}", all_rows));
  if (row_weights) weights = checked_weights(*row_weights, all_rows);
  const int64_t kept = all_rows - std::ranges::count(weights, 0.0);
  if (kept < 2)
    throw InvalidArgument(fmt::format("fit: needs at least 2 rows with a weight above 0, not {}", kept));

  const Array given = columns;
  const auto column = [&](int64_t index) { return given.data<double>() + index * all_rows; };
  const int64_t count = std::ssize(left_columns);
  for (int64_t k = 0; k < count; ++k) {
    InterruptScope::poll();
    is_discrete.push_back(left_columns[k] != k);
    has_nan |= check_variable(column(k), is_discrete[k] ? column(left_columns[k]) : nullptr, weights,
                              all_rows, k, reports);
  }
  const bool has_discrete = std::ranges::count(is_discrete, true) > 0;
  columns = given.slice(0, count);
  if (has_discrete || kept < all_rows) {
    columns = Array::empty({has_discrete ? 2 * count : count, kept}, DType::float64);
    double* next = columns.data<double>();
    for (int64_t k = 0; k < columns.shape()[0]; ++k) {
      const double* values = column(k % count);
      const double* lefts = column(left_columns[k % count]);
      for_each_polled(0, all_rows, [&](int64_t row) {
        if (!weights.empty() && weights[row] == 0) return;
        *next++ = std::isnan(values[row] + lefts[row]) ? NAN : (k < count ? values : lefts)[row];
      });
    }
  }
  std::erase(weights, 0.0);
  if (std::ranges::count(weights, 1.0) == std::ssize(weights)) weights.clear();
}

}  // namespace isokern::detail
