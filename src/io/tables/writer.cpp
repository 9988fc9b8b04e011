#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/text.hpp"
#include "io/npy.hpp"
#include "io/tables/cells.hpp"
#include "isokern/copula/tables.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

/// In quotes unless it is a plain word, and behind an apostrophe if a spreadsheet would run it as a formula.
std::string cell_of(const std::string& name) {
  const bool is_formula =
      !name.empty() && std::string_view("=+-@\t\r").find(name[0]) != std::string_view::npos;
  if (!is_formula && name.find_first_of(",;|\"#%\t\r\n") == std::string::npos &&
      kind_of_cell(name) == CellKind::word)
    return name;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char letter : name) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string text_of(std::span<const double> values, int64_t width) {
  constexpr size_t kLongestNumber = 25;
  std::string text(values.size() * kLongestNumber, '\0');
  char* end = text.data();
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    // The sign of a NaN may differ between devices.
    end =
        std::to_chars(end, end + kLongestNumber, std::isnan(values[i]) ? std::abs(values[i]) : values[i]).ptr;
    *end++ = (i + 1) % width == 0 ? '\n' : ',';
  }
  text.resize(end - text.data());
  return text;
}

}  // namespace

}  // namespace isokern::detail

namespace isokern::copula {

using namespace detail;

TableWriter::TableWriter(const std::filesystem::path& path, std::span<const std::string> names,
                         Shape row_shape)
    : row_shape_(std::move(row_shape)) {
  if (names.empty()) throw InvalidArgument("a table needs at least one column");
  if (extension_of(path) == ".npy") {
    array_ = std::make_unique<NpyStack>(path, DType::float64, row_shape_);
    return;
  }
  std::string header;
  for (const std::string& name : names) header += cell_of(name) + ',';
  header.back() = '\n';
  text_ = std::make_unique<OutputFile>(path);
  text_->write(header.data(), std::ssize(header));
}

TableWriter::TableWriter(const std::filesystem::path& path, const std::vector<std::string>& names)
    : TableWriter(path, names, Shape{std::ssize(names)}) {}

TableWriter TableWriter::of_vector(const std::filesystem::path& path, const std::string& name) {
  return {path, {&name, 1}, Shape()};
}

TableWriter::~TableWriter() = default;
TableWriter::TableWriter(TableWriter&&) noexcept = default;
TableWriter& TableWriter::operator=(TableWriter&&) noexcept = default;

void TableWriter::append(const Array& rows) {
  if (!array_ && !text_) throw InvalidArgument("append: the table has been committed");
  if (rows.dtype() != DType::float64 || rows.rank() == 0 ||
      !std::equal(rows.shape().begin() + 1, rows.shape().end(), row_shape_.begin(), row_shape_.end())) {
    throw InvalidArgument(
        fmt::format("append: needs rows of float64 with the shape {} each, not {} of the shape {}",
                    format_shape(row_shape_), dtype_name(rows.dtype()), format_shape(rows.shape())));
  }
  InterruptScope::poll();
  const Array host = rows.to(Device()).contiguous();
  if (array_) return array_->append(host);
  const std::span<const double> values(host.data<double>(), host.size());
  const int64_t width = row_shape_.empty() ? 1 : row_shape_[0];
  const int64_t grain = ceil_div(1 << 14, width) * width;
  std::vector<std::string> parts(ceil_div(host.size(), grain));
  for_each_task(threads_for(Device(), host.size(), grain), std::ssize(parts), [&](int64_t part, int) {
    parts[part] = text_of(values.subspan(part * grain, std::min(grain, host.size() - part * grain)), width);
  });
  for (const std::string& part : parts) text_->write(part.data(), std::ssize(part));
}

void TableWriter::commit() {
  if (const auto array = std::move(array_)) array->commit();
  if (const auto text = std::move(text_)) text->commit();
}

}  // namespace isokern::copula
