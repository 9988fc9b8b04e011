#include "io/tables/observations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "io/tables/gaps.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

using copula::Missing;
using copula::ObservationOptions;

void expect_numbers_in_each_column(const TableSource& table, const Array& values) {
  std::vector<std::string> empty;
  for (int64_t column = 0; column < table.width() && values.size() > 0; ++column) {
    int64_t i = column;
    while (i < values.size() && std::isnan(values.data<double>()[i])) i += table.width();
    if (i >= values.size()) empty.push_back(table.column_label(column));
  }
  if (!empty.empty())
    table.refuse(fmt::format("has no numbers in {}; choose others with --columns", fmt::join(empty, ", ")));
}

void expect_usable_cells(const TableSource& table, const Array& values, const ObservationOptions& options) {
  const double* cells = values.data<double>();
  for (int64_t i = 0; i < values.size(); ++i) {
    std::string problem;
    if (std::isnan(cells[i]) && options.missing == Missing::refuse) {
      if (const std::string partial = short_columns(table, values); !partial.empty()) {
        table.refuse(
            fmt::format("lacks numbers: {}; choose others with --columns, or give --keep-missing to use "
                        "every number or --drop-missing to use the full rows",
                        partial));
      }
      problem = "the number is missing or NaN; fill it in, or give --drop-missing or --keep-missing";
    }
    if (options.returns && cells[i] <= 0)
      problem = fmt::format("--returns needs prices above 0, not {}", cells[i]);
    if (std::isinf(cells[i])) problem = "the number is infinite";
    if (!problem.empty())
      throw InvalidArgument(
          fmt::format("{}: {}", table.place(i / table.width(), i % table.width()), problem));
  }
}

/// For returns, they are in the order of their dates.
std::vector<int64_t> usable_rows(const TableSource& table, const Array& values,
                                 const ObservationOptions& options, std::vector<std::string>& remarks) {
  const int64_t count = values.shape()[0];
  std::vector<int64_t> rows = options.returns ? table.rows_in_time_order() : std::vector<int64_t>();
  const bool is_reordered = !std::ranges::is_sorted(rows);
  if (rows.empty()) {
    rows.resize(count);
    std::iota(rows.begin(), rows.end(), 0);
  }
  const bool keeps = options.missing == Missing::keep;
  const bool has_gaps =
      std::ranges::any_of(rows, [&](int64_t row) { return missing_in_row(values, row) > 0; });
  const std::string partial = has_gaps ? short_columns(table, values) : "";
  std::erase_if(rows,
                [&](int64_t row) { return missing_in_row(values, row) >= (keeps ? table.width() : 1); });
  const int least = options.returns ? 3 : 2;
  if (std::ssize(rows) < least) {
    table.refuse(fmt::format(
        "needs at least {} rows of numbers, not {}{}", least, rows.size(),
        partial.empty()
            ? ""
            : fmt::format(": {}; choose others with --columns, or give --keep-missing", partial)));
  }
  if (std::ssize(rows) < count) {
    remarks.push_back(fmt::format("left out {} of {} rows, which lack {} number", count - std::ssize(rows),
                                  count, keeps ? "every" : "a"));
  }
  if (!partial.empty()) remarks.push_back(partial);
  if (std::string stale = options.returns ? stale_columns(table, values, rows) : ""; !stale.empty())
    remarks.push_back(std::move(stale));
  if (is_reordered) remarks.emplace_back("took the rows in the order of their dates");
  return rows;
}

/// The cells of some rows, or with `returns` their ratios to the row before.
Array cells_of_rows(const Array& values, std::span<const int64_t> rows, bool returns) {
  const int64_t width = values.shape()[1];
  Array chosen = Array::empty({std::ssize(rows), width}, DType::float64);
  double* cells = chosen.data<double>();
  for (int64_t k = 0; k < std::ssize(rows); ++k)
    std::copy_n(values.data<double>() + rows[k] * width, width, cells + k * width);
  if (!returns) return chosen;
  for (int64_t i = 0; i < chosen.size() - width; ++i) cells[i] = cells[i + width] / cells[i];
  return chosen.slice(0, std::ssize(rows) - 1);
}

/// Gives a column of integers that float64 has rounded other numbers, which rank as the exact ones do.
void untie(const Array& observations, int64_t column, std::span<const std::array<double, 2>> exact,
           bool returns) {
  std::vector<std::array<double, 2>> sorted(exact.begin(), exact.end());
  std::erase_if(sorted, [](const auto& parts) { return std::isnan(parts[0]); });
  std::ranges::sort(sorted);
  for (int64_t k = 0; k < observations.shape()[0]; ++k) {
    double& cell = observations.data<double>()[k * observations.shape()[1] + column];
    if (std::isnan(cell)) continue;
    cell = returns ? ((exact[k + 1][0] - exact[k][0]) + (exact[k + 1][1] - exact[k][1])) / exact[k][0]
                   : static_cast<double>(std::ranges::lower_bound(sorted, exact[k]) - sorted.begin());
  }
}

Array comparable_cells(const TableSource& table, const Array& values, std::span<const int64_t> rows,
                       bool returns) {
  Array observations = cells_of_rows(values, rows, returns);
  for (int64_t column = 0; column < table.width(); ++column) {
    std::vector<std::array<double, 2>> exact;
    for (const int64_t row : rows) {
      const int64_t cell = row * table.width() + column;
      exact.push_back({values.data<double>()[cell], table.remainders()[cell]});
    }
    if (std::ranges::any_of(exact, [](const auto& parts) { return parts[1] != 0; }))
      untie(observations, column, exact, returns);
  }
  return observations;
}

}  // namespace

copula::Observations observations_in(TableSource& table, const ObservationOptions& options,
                                     std::vector<std::string>& remarks) {
  const Array values = table.read();
  expect_numbers_in_each_column(table, values);
  expect_usable_cells(table, values, options);
  copula::Observations found{values, values, usable_rows(table, values, options, remarks)};
  with_standard_floats([&] {
    if (options.returns || std::ssize(found.rows) < values.shape()[0])
      found.values = cells_of_rows(values, found.rows, options.returns);
    found.comparable = table.remainders().empty()
                           ? found.values
                           : comparable_cells(table, values, found.rows, options.returns);
  });
  if (options.returns) found.rows.erase(found.rows.begin());
  return found;
}

}  // namespace isokern::detail
