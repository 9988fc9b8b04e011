#include "io/tables/reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <tuple>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "io/tables/head.hpp"
#include "isokern/copula/vine.hpp"

namespace isokern::detail {
namespace {

/// Such as a line that names the source.
bool is_text(const Fields& fields, const TableLayout& layout) {
  const auto is_word = [&](std::string_view field) {
    return kind_of_cell(field) == CellKind::word || (layout.separator == 0 && parse_integer(field));
  };
  if (fields.size() == layout.names.size()) return false;
  const CellKind first = kind_of_cell(fields[0]);
  if (fields.size() > 1) return first == CellKind::word && std::ranges::all_of(fields, is_word);
  const bool starts_sentence = fields[0].find(' ') != std::string_view::npos && !is_digit(fields[0][0]);
  return first == CellKind::word || (starts_sentence && first != CellKind::missing && fields[0].size() > 24);
}

}  // namespace

TableReader::TableReader(const std::filesystem::path& path, std::span<const std::string> wanted,
                         std::optional<char> decimal_mark)
    : file_(path) {
  constexpr std::array<std::string_view, 8> kPacked = {".gz",  ".zip",  ".bz2", ".xz",
                                                       ".xls", ".xlsx", ".ods", ".parquet"};
  if (std::ranges::count(kPacked, extension_of(path)) > 0)
    refuse("is not plain text; unpack it, or save it as CSV");
  if (extension_of(path) != ".npy") {
    layout_ = layout_of(file_, wanted, decimal_mark);
    lines_ = std::make_unique<TextLines>(file_);
    choose_columns(wanted);
    expect_usable_names();
    for (const ColumnRole role : {ColumnRole::numbered_date, ColumnRole::date}) {
      const auto found = std::ranges::find(layout_.roles, role);
      if (found != layout_.roles.end()) date_field_ = found - layout_.roles.begin();
    }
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
  layout_.names.resize(chosen_.size());
}

void TableReader::choose_columns(std::span<const std::string> wanted) {
  const std::vector<std::string>& all = layout_.names;
  std::optional<std::string> absent;
  for (const std::string& name : wanted) {
    const bool is_exact = std::ranges::count(all, name) > 0;
    const auto matches = [&](const std::string& other) {
      return is_exact ? other == name : folded(other) == folded(name);
    };
    const auto count = std::ranges::count_if(all, matches);
    if (count > 1) refuse(fmt::format("has {} columns named {}", count, detail::quoted(name)));
    if (count == 1) chosen_.push_back(std::ranges::find_if(all, matches) - all.begin());
    if (count == 0 && !absent) absent = name;
  }
  if (absent && !chosen_.empty()) refuse(fmt::format("has no column named {}", detail::quoted(*absent)));
  has_wanted_names_ = !chosen_.empty();
  for (size_t field = 0; !has_wanted_names_ && field < all.size(); ++field) {
    if (layout_.roles[field] <= ColumnRole::counted_variable) chosen_.push_back(field);
  }
  if (chosen_.empty()) refuse("has no column of numbers, other than dates and row numbers");
  if (std::ranges::all_of(all, &std::string::empty)) return;
  for (const size_t field : chosen_) names_.push_back(all[field].empty() ? label(field) : all[field]);
}

std::string TableReader::label(size_t field) const {
  const std::string& name = layout_.names[field];
  return name.empty() ? fmt::format("column {}", field + 1) : "column " + detail::quoted(name);
}

void TableReader::expect_usable_names() const {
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

std::vector<std::string> TableReader::remarks() const {
  std::vector<std::string> remarks;
  std::vector<std::string> left_out;
  for (size_t field = 0; !has_wanted_names_ && field < layout_.roles.size(); ++field) {
    if (std::ranges::count(chosen_, field) == 0) left_out.push_back(label(field));
    if (layout_.roles[field] == ColumnRole::counted_variable)
      remarks.push_back(label(field) + " looks like row numbers or dates, but is taken as a variable");
  }
  if (!left_out.empty()) remarks.push_back(fmt::format("left out {}", fmt::join(left_out, ", ")));
  if (layout_.doubtful_header != 0)
    remarks.push_back(fmt::format("took the names from line {}", layout_.doubtful_header));
  if (inner_empty_line_ != 0)
    remarks.push_back(fmt::format("skipped rows of empty cells, the first in line {}", inner_empty_line_));
  if (footer_line_ != 0) remarks.push_back(fmt::format("skipped the text from line {} on", footer_line_));
  return remarks;
}

void TableReader::expect_shape(std::string_view line) {
  const size_t width = layout_.names.size();
  if (footer_line_ != 0)
    refuse(fmt::format("line {}: text stands between the rows of numbers", footer_line_));
  if (fields_.size() > width)
    lines_->refuse(fmt::format("has {} fields, but the table has {} columns", fields_.size(), width));
  if (fields_.size() < width &&
      (layout_.separator == 0 ||
       static_cast<size_t>(std::ranges::count(line, layout_.separator)) + 1 < width))
    lines_->refuse(fmt::format("has only {} of the table's {} columns", fields_.size(), width));
  fields_.resize(width);
  if (!date_field_) return;
  const std::string_view date = fields_[*date_field_];
  // Such a row holds totals, weights or units.
  if (date.find_first_of(kDigits) == std::string_view::npos) {
    refuse(fmt::format("line {}, {}: {} is no date; take out rows that are no observations", lines_->number(),
                       label(*date_field_), detail::quoted(date)));
  }
  chronology_.add(date, lines_->number());
}

void TableReader::take_row(std::string_view line, std::vector<double>& values) {
  split_row(layout_.separator, line, fields_);
  if (fields_.empty()) {
    if (empty_line_ == 0 && !is_remark(line) && !trimmed(line).empty()) empty_line_ = lines_->number();
    return;
  }
  if (is_text(fields_, layout_)) {
    if (footer_line_ == 0) footer_line_ = lines_->number();
    return;
  }
  if (inner_empty_line_ == 0) inner_empty_line_ = empty_line_;
  expect_shape(line);
  for (const size_t field : chosen_) {
    const std::optional<double> value = number_in(fields_[field], layout_.decimal_mark);
    if (!value && kind_of_cell(fields_[field]) != CellKind::missing) {
      const bool is_other_mark = kind_of_cell(fields_[field]) == CellKind::number;
      refuse(
          fmt::format("line {}, {}: {} {}", lines_->number(), label(field), detail::quoted(fields_[field]),
                      is_other_mark ? "has another decimal mark than the other numbers" : "is not a number"));
    }
    values.push_back(value.value_or(NAN));
  }
  line_numbers_.push_back(lines_->number());
}

Array TableReader::read_array(int64_t most) {
  const int64_t rows = std::min(most, array_->shape()[0] - rows_read_);
  rows_before_ = std::exchange(rows_read_, rows_read_ + rows);
  if (!array_->is_c_order() && rows_before_ == 0) transposed_ = array_->read_all();
  const Array part = array_->is_c_order() ? array_->read(rows * width())
                                          : transposed_.slice(rows_before_, rows_read_).contiguous();
  Array wide = Array::empty({rows, width()}, DType::float64);
  visit_dtype(part.dtype(), [&]<class T>(T) {
    std::copy_n(static_cast<const T*>(part.raw_data()), part.size(), wide.data<double>());
  });
  return wide;
}

Array TableReader::read(int64_t most) {
  if (array_) return read_array(most);
  std::vector<double> values;
  line_numbers_.clear();
  while (lines_->visit_some([&](std::string_view line) {
    if (std::ssize(line_numbers_) == most) return false;
    if (lines_->number() >= layout_.first_line) take_row(line, values);
    return true;
  })) {
  }
  return Array::from(values).reshape({std::ssize(line_numbers_), width()});
}

double TableReader::progress() const {
  return array_ ? static_cast<double>(rows_read_) / static_cast<double>(array_->shape()[0] + 1)
                : static_cast<double>(lines_->position()) / static_cast<double>(file_.size());
}

std::string TableReader::place(int64_t row, int64_t column) const {
  return fmt::format("{}: {} {}, {}", file_.name(), array_ ? "row" : "line",
                     array_ ? rows_before_ + row + 1 : line_numbers_[row], label(chosen_[column]));
}

}  // namespace isokern::detail
