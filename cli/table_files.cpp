#include "table_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::cli {
namespace {

using detail::TableReader;

void expect_usable(const TableReader& table, const Array& values, const TableArguments& arguments) {
  const int64_t width = table.width();
  const double* cells = values.data<double>();
  for (int64_t column = 0; column < width && values.size() > 0; ++column) {
    int64_t i = column;
    while (i < values.size() && std::isnan(cells[i])) i += width;
    if (i >= values.size())
      table.refuse(fmt::format("has no numbers in {}; choose others with --columns of copula fit",
                               table.column_label(column)));
  }
  for (int64_t i = 0; i < values.size(); ++i) {
    std::string problem;
    if (std::isnan(cells[i]) && !arguments.drop_missing)
      problem = "the number is missing or NaN; fill it in, or give --drop-missing";
    if (arguments.returns && cells[i] <= 0)
      problem = fmt::format("--returns needs prices above 0, not {}", cells[i]);
    if (std::isinf(cells[i])) problem = "the number is infinite";
    if (!problem.empty())
      throw InvalidArgument(fmt::format("{}: {}", table.place(i / width, i % width), problem));
  }
}

/// Those without a missing number, and for returns in the order of their dates.
std::vector<int64_t> usable_rows(const TableReader& table, const Array& values,
                                 const TableArguments& arguments) {
  expect_usable(table, values, arguments);
  const int64_t count = values.shape()[0];
  std::vector<int64_t> rows = arguments.returns ? table.rows_in_time_order() : std::vector<int64_t>();
  const bool is_reordered = !std::ranges::is_sorted(rows);
  if (rows.empty()) {
    rows.resize(count);
    std::iota(rows.begin(), rows.end(), 0);
  }
  const std::span<const double> cells(values.data<double>(), values.size());
  std::erase_if(rows, [&](int64_t row) {
    return std::ranges::any_of(cells.subspan(row * table.width(), table.width()),
                               [](double cell) { return std::isnan(cell); });
  });
  const int least = arguments.returns ? 3 : 2;
  if (std::ssize(rows) < least)
    table.refuse(fmt::format("needs at least {} rows of numbers, not {}", least, rows.size()));
  report_remarks(table);
  if (std::ssize(rows) < count)
    fmt::print(stderr, "left out {} of {} rows, which lack a number\n", count - std::ssize(rows), count);
  if (is_reordered) fmt::print(stderr, "took the rows in the order of their dates\n");
  return rows;
}

/// The cells of some rows, or with `returns` their ratios to the row before.
Array observations_of(const Array& values, std::span<const int64_t> rows, bool returns) {
  const int64_t width = values.shape()[1];
  if (!returns && std::ssize(rows) == values.shape()[0]) return values;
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
  std::ranges::sort(sorted);
  double* cells = observations.data<double>() + column;
  for (int64_t k = 0; k < observations.shape()[0]; ++k) {
    cells[k * observations.shape()[1]] =
        returns ? ((exact[k + 1][0] - exact[k][0]) + (exact[k + 1][1] - exact[k][1])) / exact[k][0]
                : static_cast<double>(std::ranges::lower_bound(sorted, exact[k]) - sorted.begin());
  }
}

}  // namespace

TableReader open_table(const TableArguments& arguments, std::span<const std::string> wanted) {
  constexpr std::array<std::string_view, 2> kMarks = {"point", "comma"};
  std::optional<char> mark;
  if (arguments.decimal) mark = ".,"[detail::find_choice("--decimal", *arguments.decimal, kMarks)];
  return TableReader(arguments.path, wanted, mark);
}

void report_remarks(const TableReader& table) {
  for (const std::string& remark : table.remarks()) fmt::print(stderr, "{}\n", remark);
}

Array observations_in(TableReader& table, const TableArguments& arguments) {
  const Array values = table.read();
  return observations_of(values, usable_rows(table, values, arguments), arguments.returns);
}

Array observations_to_rank(TableReader& table, const TableArguments& arguments) {
  const Array values = table.read();
  const std::vector<int64_t> rows = usable_rows(table, values, arguments);
  Array observations = observations_of(values, rows, arguments.returns);
  for (int64_t column = 0; column < table.width() && !table.remainders().empty(); ++column) {
    std::vector<std::array<double, 2>> exact;
    for (const int64_t row : rows) {
      const int64_t cell = row * table.width() + column;
      exact.push_back({values.data<double>()[cell], table.remainders()[cell]});
    }
    if (std::ranges::any_of(exact, [](const auto& parts) { return parts[1] != 0; }))
      untie(observations, column, exact, arguments.returns);
  }
  return observations;
}

}  // namespace isokern::cli
