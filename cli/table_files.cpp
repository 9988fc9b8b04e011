#include "table_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"
#include "isokern/error.hpp"
#include "terminal.hpp"

namespace isokern::cli {
namespace {

using detail::Chronology;
using detail::TableReader;

void expect_usable(const TableReader& table, const Array& values, const TableArguments& arguments) {
  const int64_t width = table.width();
  const double* cells = values.data<double>();
  for (int64_t column = 0; column < width && values.size() > 0; ++column) {
    int64_t i = column;
    while (i < values.size() && std::isnan(cells[i])) i += width;
    if (i >= values.size())
      table.refuse(
          fmt::format("has no numbers in {}; choose others with --columns", table.column_label(column)));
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

Array complete_rows_of(const Array& values) {
  const int64_t width = values.shape()[1];
  double* cells = values.data<double>();
  int64_t kept = 0;
  for (const double* row = cells; row < cells + values.size(); row += width) {
    if (std::none_of(row, row + width, [](double cell) { return std::isnan(cell); }))
      std::copy_n(row, width, cells + width * kept++);
  }
  return values.slice(0, kept);
}

/// Tells what it finds, unless the dates simply rise.
bool is_newest_first(const Chronology* dates) {
  if (dates == nullptr) return false;
  const Chronology::Direction direction = dates->direction();
  if (direction == Chronology::Direction::unknown)
    warn("the order of the dates is not clear, so the first row is taken as the oldest");
  if (dates->stray_line() != 0)
    warn(
        fmt::format("the date in line {} is out of order, and the rows are not sorted", dates->stray_line()));
  if (direction == Chronology::Direction::backwards)
    fmt::print(stderr, "the dates run backwards, so the rows are taken from the last\n");
  return direction == Chronology::Direction::backwards;
}

Array ratios_of(const Array& prices, bool is_reversed) {
  const int64_t rows = prices.shape()[0];
  const int64_t width = prices.shape()[1];
  double* cells = prices.data<double>();
  for (int64_t row = 0; is_reversed && row < rows / 2; ++row)
    std::swap_ranges(cells + row * width, cells + (row + 1) * width, cells + (rows - 1 - row) * width);
  for (int64_t i = 0; i < prices.size() - width; ++i) cells[i] = cells[i + width] / cells[i];
  return prices.slice(0, rows - 1);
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
  const Array all = table.read();
  expect_usable(table, all, arguments);
  const Array values = complete_rows_of(all);
  const int64_t rows = values.shape()[0];
  const int least = arguments.returns ? 3 : 2;
  if (rows < least) table.refuse(fmt::format("needs at least {} rows of numbers, not {}", least, rows));
  report_remarks(table);
  if (rows < all.shape()[0])
    fmt::print(stderr, "left out {} of {} rows, which lack a number\n", all.shape()[0] - rows,
               all.shape()[0]);
  return arguments.returns ? ratios_of(values, is_newest_first(table.chronology())) : values;
}

}  // namespace isokern::cli
