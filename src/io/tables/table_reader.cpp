#include <array>
#include <utility>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "io/tables/observations.hpp"
#include "isokern/copula/tables.hpp"

namespace isokern::copula {

DecimalMark parse_decimal_mark(std::string_view name) {
  constexpr std::array<std::string_view, 2> kNames = {"point", "comma"};
  return detail::parse_choice<DecimalMark>("decimal mark", name, kNames);
}

Missing parse_missing(std::string_view name) {
  constexpr std::array<std::string_view, 3> kNames = {"refuse", "drop", "keep"};
  return detail::parse_choice<Missing>("rule for missing numbers", name, kNames);
}

TableReader::TableReader(const std::filesystem::path& path, const TableOptions& options) {
  std::optional<char> mark;
  if (options.decimal) mark = options.decimal == DecimalMark::point ? '.' : ',';
  source_ = std::make_unique<detail::TableSource>(path, options.columns, mark);
}

TableReader::~TableReader() = default;
TableReader::TableReader(TableReader&&) noexcept = default;
TableReader& TableReader::operator=(TableReader&&) noexcept = default;

int64_t TableReader::width() const { return source_->width(); }
const std::vector<std::string>& TableReader::names() const { return source_->names(); }
bool TableReader::has_wanted_names() const { return source_->has_wanted_names(); }
double TableReader::progress() const { return source_->progress(); }
void TableReader::refuse(std::string_view problem) const { source_->refuse(problem); }

Array TableReader::read(int64_t most) {
  detail::checked_range<int64_t>("read", "the number of rows", most, 1, INT64_MAX);
  Array rows = source_->read(most);
  last_rows_ = rows.shape()[0];
  return rows;
}

Observations TableReader::observations(const ObservationOptions& options) {
  if (last_rows_) throw InvalidArgument("observations: needs the whole table, but rows have been read");
  last_rows_ = 0;
  return detail::observations_in(*source_, options, remarks_);
}

std::vector<int64_t> TableReader::rows_matching(const TableReader& table,
                                                std::span<const int64_t> rows) const {
  return source_->rows_matching(*table.source_, rows);
}

std::vector<std::string> TableReader::remarks() const {
  std::vector<std::string> all = source_->remarks();
  all.insert(all.end(), remarks_.begin(), remarks_.end());
  return all;
}

std::string TableReader::place(int64_t row, int64_t column) const {
  return source_->place(
      detail::checked_range<int64_t>("place", "the row", row, 0, last_rows_.value_or(0) - 1),
      detail::checked_range<int64_t>("place", "the column", column, 0, width() - 1));
}

}  // namespace isokern::copula
