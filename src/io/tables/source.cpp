#include "io/tables/source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <tuple>

#include "core/checked_range.hpp"
#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "io/halves.hpp"
#include "io/tables/chronology.hpp"
#include "io/tables/dates.hpp"
#include "io/tables/decimal.hpp"
#include "io/tables/money.hpp"
#include "isokern/copula/vine.hpp"

namespace isokern::detail {
namespace {

/// Of the names that equal this one, or else of those that do but for their case.
std::vector<size_t> positions_of(std::span<const std::string> names, const std::string& name) {
  const bool is_exact = std::ranges::count(names, name) > 0;
  std::vector<size_t> positions;
  for (size_t k = 0; k < names.size(); ++k) {
    if (is_exact ? names[k] == name : folded(names[k]) == folded(name)) positions.push_back(k);
  }
  return positions;
}

constexpr double kLargestExact = 0x1p53;

double remainder_of(__int128 exact, double rounded) {
  return static_cast<double>(exact - static_cast<__int128>(rounded));
}

}  // namespace

TableSource::TableSource(const std::filesystem::path& path, std::span<const std::string> wanted,
                         std::optional<char> decimal_mark)
    : file_(path) {
  constexpr std::array<std::string_view, 8> kPacked = {".gz",  ".zip",  ".bz2", ".xz",
                                                       ".xls", ".xlsx", ".ods", ".parquet"};
  if (std::ranges::count(kPacked, extension_of(path)) > 0)
    refuse("is not plain text; unpack it, or save it as CSV");
  if (extension_of(path) != ".npy") {
    open_text(wanted, decimal_mark);
    return;
  }
  array_ = std::make_unique<NpyReader>(path);
  const NpyReader& array = *array_;
  if (array.shape().size() != 2 || is_complex(array.dtype()) || array.shape()[1] == 0 ||
      array.shape()[1] > copula::Vine::kMaxVariables) {
    refuse(fmt::format("holds {} of shape {}, not rows of 1 to {} real numbers", dtype_name(array.dtype()),
                       format_shape(array.shape()), copula::Vine::kMaxVariables));
  }
  chosen_.resize(array.shape()[1]);
  std::iota(chosen_.begin(), chosen_.end(), 0);
}

void TableSource::open_text(std::span<const std::string> wanted, std::optional<char> decimal_mark) {
  const auto has_wanted = [expected =
                               std::vector(wanted.begin(), wanted.end())](std::span<const std::string> row) {
    return !expected.empty() && std::ranges::none_of(expected, [&](const std::string& name) {
      return positions_of(row, name).empty();
    });
  };
  text_ = std::make_unique<TextTable>(
      file_, TableHints{.least_columns = 2, .knows_names = has_wanted, .is_data_frame = true});
  const TableHead& head = text_->head;
  if (head.rows.empty()) refuse("holds no table");
  if (!text_->header.has_data) refuse("has no rows of numbers");
  for (const TableHead::Line* title : text_->header.lines) {
    if (!text_->header.names.empty() || title->fields.size() < 2 || head.separator != ',') continue;
    head.refuse(
        title->number,
        fmt::format("names {} columns, but the rows have {} fields; decimal commas need quotes or semicolons",
                    title->fields.size(), head.width()));
  }
  decimal_mark_ = decimal_mark ? *decimal_mark : text_->decimal_mark("give --decimal point or comma");
  roles_ = roles_in(*text_);
  date_fields_ = date_columns(*text_, roles_);
  row_names_ = row_names_in(*text_, roles_);
  rows_ = std::make_unique<TableRows>(*text_);
  choose_columns(wanted);
  expect_usable_names();
  currencies_.resize(chosen_.size());
}

void TableSource::choose_columns(std::span<const std::string> wanted) {
  std::vector<std::string> all = text_->header.names;
  all.resize(roles_.size());
  std::optional<std::string> absent;
  for (const std::string& name : wanted) {
    std::vector<size_t> found = positions_of(all, name);
    if (found.empty()) found = positions_of(text_->header.long_names, name);
    if (found.size() > 1) refuse(fmt::format("has {} columns named {}", found.size(), detail::quoted(name)));
    if (found.empty() && !name.empty()) found = positions_of(text_->header.fields, name);
    chosen_.insert(chosen_.end(), found.begin(), found.end());
    if (found.empty() && !absent) absent = name;
  }
  if (absent && !chosen_.empty()) refuse(fmt::format("has no column named {}", detail::quoted(*absent)));
  has_wanted_names_ = !chosen_.empty();
  for (size_t field = 0; !has_wanted_names_ && field < all.size(); ++field) {
    if (roles_[field] <= ColumnRole::counted_variable && !is_other_field(field)) chosen_.push_back(field);
  }
  if (chosen_.empty()) refuse("has no column of numbers, other than dates and row numbers");
  if (std::ranges::all_of(all, &std::string::empty)) return;
  for (const size_t field : chosen_) names_.push_back(all[field].empty() ? label(field) : all[field]);
}

bool TableSource::is_other_field(size_t field) const {
  const TableHeader& header = text_->header;
  return !header.closing_field.empty() && field < header.fields.size() && !header.fields[field].empty() &&
         header.fields[field] != header.closing_field;
}

std::string TableSource::label(size_t field) const {
  return text_ ? text_->label(field) : fmt::format("column {}", field + 1);
}

void TableSource::expect_usable_names() const {
  for (size_t k = 0; k < names_.size(); ++k) {
    if (std::ranges::count(names_, names_[k]) > 1)
      refuse(fmt::format("has two columns named {}", detail::quoted(names_[k])));
    try {
      std::ignore = nlohmann::json(names_[k]).dump();
    } catch (const nlohmann::json::type_error&) {
      refuse(
          fmt::format("has a name in column {} that is not UTF-8; save the file as UTF-8", chosen_[k] + 1));
    }
  }
}

std::vector<std::string> TableSource::remarks() const {
  std::vector<std::string> remarks;
  std::vector<std::string> left_out;
  for (size_t field = 0; !has_wanted_names_ && field < roles_.size(); ++field) {
    if (is_other_field(field)) continue;
    if (std::ranges::count(chosen_, field) == 0) left_out.push_back(label(field));
    if (roles_[field] == ColumnRole::counted_variable)
      remarks.push_back(label(field) + " looks like row numbers or dates, but is taken as a variable");
  }
  if (!left_out.empty()) remarks.push_back(fmt::format("left out {}", fmt::join(left_out, ", ")));
  if (!text_) return remarks;
  if (!has_wanted_names_ && !text_->header.closing_field.empty())
    remarks.push_back(fmt::format("took {} of each ticker", detail::quoted(text_->header.closing_field)));
  if (text_->header.has_rivals)
    remarks.push_back(fmt::format("took the names from line {}", text_->header.names_line->number));
  if (empty_line_ != 0)
    remarks.push_back(fmt::format("skipped rows of empty cells, the first in line {}", empty_line_));
  if (rows_->footer_line() != 0)
    remarks.push_back(fmt::format("skipped the text from line {} on", rows_->footer_line()));
  return remarks;
}

void TableSource::note_remainder(size_t cell, double remainder) {
  if (remainder == 0) return;
  remainders_.resize(cell + 1);
  remainders_.back() = remainder;
}

void TableSource::expect_observation(const Fields& fields) const {
  const auto refuse_cell = [&](size_t field, std::string_view problem) {
    rows_->refuse(field, fmt::format("{} {}; take out rows that are no observations",
                                     detail::quoted(cell_at(fields, field)), problem));
  };
  const auto lacks_digits = [&](size_t field) {
    return std::ranges::none_of(cell_at(fields, field), is_digit);
  };
  if (!date_fields_.empty() && roles_[date_fields_[0]] == ColumnRole::date) {
    if (lacks_digits(date_fields_[0])) refuse_cell(date_fields_[0], "is no date");
  } else if (row_names_ == RowNames::numbers) {
    if (lacks_digits(0)) refuse_cell(0, "is no row number");
  } else if (row_names_ == RowNames::words && names_summary(cell_at(fields, 0))) {
    refuse_cell(0, "looks like a summary");
  }
}

void TableSource::expect_one_currency(size_t column, std::string_view cell) {
  const std::optional<Money> money = money_in(cell);
  if (!money) return;
  std::string& first = currencies_[column];
  if (first.empty()) first = money->currency;
  if (first == money->currency) return;
  rows_->refuse(chosen_[column],
                fmt::format("{} has another currency than the {} before it; convert the column to one",
                            detail::quoted(cell), detail::quoted(first)));
}

void TableSource::take_row(const Fields& fields, std::vector<double>& values) {
  if (empty_line_ == 0) empty_line_ = rows_->gap().first_line_of_cells;
  rows_->expect_width(roles_.size());
  expect_observation(fields);
  for (size_t column = 0; column < chosen_.size(); ++column) {
    const size_t field = chosen_[column];
    const double value = rows_->number_at(field, decimal_mark_).value_or(NAN);
    expect_one_currency(column, cell_at(fields, field));
    if (std::abs(value) >= kLargestExact && fields[field].find_first_of("eE") == std::string_view::npos) {
      const auto number = Decimal::parse(fields[field]);
      std::optional<__int128> exact = number ? number->whole() : std::nullopt;
      if (!exact) exact = parse_number<uint64_t>(fields[field]);
      if (exact) note_remainder(values.size(), remainder_of(*exact, value));
    }
    values.push_back(value);
  }
  line_numbers_.push_back(rows_->line());
}

Array TableSource::read_array(int64_t most) {
  const int64_t rows = std::min(most, array_->shape()[0] - rows_read_);
  rows_before_ = std::exchange(rows_read_, rows_read_ + rows);
  if (!array_->is_c_order() && rows_before_ == 0) transposed_ = array_->read_all();
  const Array part =
      without_halves(array_->is_c_order() ? array_->read(rows * width())
                                          : transposed_.slice(rows_before_, rows_read_).contiguous());
  Array wide = Array::empty({rows, width()}, DType::float64);
  visit_dtype(part.dtype(), [&]<class T>(T) {
    const std::span given(static_cast<const T*>(part.raw_data()), part.size());
    double* const cells = wide.data<double>();
    std::ranges::copy(given, cells);
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
      for (size_t cell = 0; cell < given.size(); ++cell)
        note_remainder(cell, remainder_of(given[cell], cells[cell]));
    }
  });
  return wide;
}

Array TableSource::read_text(int64_t most) {
  std::vector<double> values;
  line_numbers_.clear();
  rows_->visit_all([&](const Fields& fields) {
    if (std::ssize(line_numbers_) == most) return false;
    take_row(fields, values);
    return true;
  });
  return Array::from(values).reshape({std::ssize(line_numbers_), width()});
}

Array TableSource::read(int64_t most) {
  remainders_.clear();
  Array values = array_ ? read_array(most) : read_text(most);
  if (!remainders_.empty()) remainders_.resize(values.size());
  return values;
}

double TableSource::progress() const {
  return array_ ? static_cast<double>(rows_read_) / static_cast<double>(array_->shape()[0] + 1)
                : static_cast<double>(rows_->position()) / static_cast<double>(file_.size());
}

bool TableSource::has_dates() const {
  if (date_fields_.empty()) return false;
  bool are_dates = true;
  if (roles_[date_fields_[0]] == ColumnRole::index) {
    TableRows(*text_).visit_all(
        [&](const Fields& fields) { return are_dates = may_be_date(cell_at(fields, date_fields_[0])); });
  }
  return are_dates;
}

std::vector<int64_t> TableSource::rows_in_time_order() const {
  return has_dates() ? rows_by_date(*text_, date_fields_) : std::vector<int64_t>();
}

std::vector<int64_t> TableSource::rows_matching_by_date(const TableSource& table,
                                                        std::span<const int64_t> rows) const {
  if (!table.has_dates()) {
    refuse(
        fmt::format("has dates, but {} has none to match them; take them out to pair the rows as they stand",
                    table.file_.name()));
  }
  const std::vector<int64_t> all = rows_at_same_times(*table.text_, table.date_fields_, *text_, date_fields_);
  std::vector<int64_t> found;
  for (const int64_t row : rows) {
    found.push_back(all.at(row));
    if (found.back() >= 0 && found.back() < row_count()) continue;
    refuse(fmt::format("has no row with the date of the observation {} of {}",
                       table.times_of(std::span(&row, 1))[0], table.file_.name()));
  }
  return found;
}

std::vector<int64_t> TableSource::rows_matching(const TableSource& table,
                                                std::span<const int64_t> rows) const {
  for (const int64_t row : rows)
    checked_range<int64_t>("rows_matching", "a row", row, 0, table.row_count() - 1);
  if (has_dates()) return rows_matching_by_date(table, rows);
  // It would move all later rows up by one.
  if (empty_line_ != 0) refuse(fmt::format("has an empty cell in line {}; fill it in", empty_line_));
  std::vector<int64_t> found(rows.begin(), rows.end());
  if (row_count() == table.row_count()) return found;
  if (row_count() != std::ssize(rows)) {
    refuse(fmt::format("must have dates, or a row for each of the {} rows of {}{}, not {}", table.row_count(),
                       table.file_.name(),
                       std::ssize(rows) == table.row_count()
                           ? ""
                           : fmt::format(" or for each of its {} observations", rows.size()),
                       row_count()));
  }
  std::vector<int64_t> as_in_file = found;
  std::ranges::sort(as_in_file);
  for (int64_t& row : found) row = std::ranges::lower_bound(as_in_file, row) - as_in_file.begin();
  return found;
}

std::vector<std::string> TableSource::times_of(std::span<const int64_t> rows) const {
  std::map<int64_t, std::string> times;
  for (const int64_t row : rows)
    times[row] = array_ ? fmt::format("in row {}", row + 1) : fmt::format("in line {}", line_numbers_[row]);
  if (date_fields_.size() == 1 && roles_[date_fields_[0]] == ColumnRole::date) {
    int64_t row = 0;
    TableRows(*text_).visit_all([&](const Fields& fields) {
      if (const auto found = times.find(row++); found != times.end()) {
        // The escapes keep a cell from steering a terminal.
        const std::string date = detail::quoted(cell_at(fields, date_fields_[0]));
        found->second = "on " + date.substr(1, date.rfind('"') - 1);
      }
      return true;
    });
  }
  std::vector<std::string> told;
  told.reserve(rows.size());
  for (const int64_t row : rows) told.push_back(times[row]);
  return told;
}

std::string TableSource::place(int64_t row, int64_t column) const {
  return fmt::format("{}: {} {}, {}", file_.name(), array_ ? "row" : "line",
                     array_ ? rows_before_ + row + 1 : line_numbers_[row], label(chosen_[column]));
}

}  // namespace isokern::detail
