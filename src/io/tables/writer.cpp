#include "io/tables/writer.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/tables/cells.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/threads.hpp"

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

TableWriter::TableWriter(const std::filesystem::path& path, std::span<const std::string> names,
                         const Shape& row_shape)
    : width_(std::ssize(names)) {
  if (extension_of(path) == ".npy") {
    array_ = std::make_unique<NpyStack>(path, npy_description(DType::float64), row_shape);
    return;
  }
  std::string header;
  for (const std::string& name : names) header += cell_of(name) + ',';
  header.back() = '\n';
  text_ = std::make_unique<OutputFile>(path);
  text_->write(header.data(), std::ssize(header));
}

void TableWriter::append(const Array& rows) {
  if (array_) return array_->append(rows);
  const std::span<const double> values(rows.data<double>(), rows.size());
  const int64_t grain = ceil_div(1 << 14, width_) * width_;
  std::vector<std::string> parts(ceil_div(rows.size(), grain));
  for_each_task(threads_for(Device(), rows.size(), grain), std::ssize(parts), [&](int64_t part, int) {
    parts[part] = text_of(values.subspan(part * grain, std::min(grain, rows.size() - part * grain)), width_);
  });
  for (const std::string& part : parts) text_->write(part.data(), std::ssize(part));
}

void TableWriter::commit() { array_ ? array_->commit() : text_->commit(); }

}  // namespace isokern::detail
