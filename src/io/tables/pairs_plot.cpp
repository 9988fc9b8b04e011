#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/text.hpp"
#include "io/canvas.hpp"
#include "io/lettering.hpp"
#include "isokern/copula/tables.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kGap = 6;
constexpr int64_t kDot = 2;
// With room for accents.
constexpr int64_t kLinePitch = Canvas::kTextHeight + 8;
constexpr size_t kLongestName = 400;
constexpr Ramp kCool = {{{0, 0, 0}, {25, 70, 140}, {45, 145, 205}, {130, 215, 235}, {245, 255, 255}}};

void draw_scatter(Canvas& canvas, int64_t left, int64_t top, int64_t side, const Array& table, int64_t across,
                  int64_t up, const Ramp& ramp) {
  const int64_t cells = side / kDot;
  const int64_t rows = table.shape()[0];
  const auto cell_of = [&](double u) { return std::min<int64_t>(u * cells, cells - 1); };
  std::vector<int64_t> counts(cells * cells);
  for (int64_t row = 0; row < rows; ++row) {
    const double* u = table.data<double>() + row * table.shape()[1];
    if (u[up] >= 0 && u[up] <= 1 && u[across] >= 0 && u[across] <= 1)
      ++counts[(cells - 1 - cell_of(u[up])) * cells + cell_of(u[across])];
  }
  // A lone point must show, and so must a cell ten times as full as the mean.
  const double full = std::max(4.0, 10.0 * rows / (cells * cells));
  for (int64_t k = 0; k < cells * cells; ++k) {
    canvas.fill(left + k % cells * kDot, top + k / cells * kDot, kDot, kDot,
                colour_along(ramp, std::sqrt(std::min(counts[k] / full, 1.0))));
  }
}

/// Takes as many letters off `text` as fit, and whole words if there are several.
std::string take_line(std::string_view& text, int64_t width) {
  size_t end = letter_bytes(text);
  while (end < text.size()) {
    const size_t next = end + letter_bytes(text.substr(end));
    if (Canvas::text_width(text.substr(0, next)) > width) break;
    end = next;
  }
  if (const size_t blank = text.rfind(' ', end);
      end < text.size() && blank != std::string_view::npos && blank > 0)
    end = blank;
  std::string line(text.substr(0, end));
  text = trimmed(text.substr(end));
  return line;
}

/// A name with letters that the font lacks gets its column's number.
void draw_name(Canvas& canvas, int64_t left, int64_t top, int64_t side, std::string name, int64_t column) {
  if (!Lettering(name).is_complete) name = fmt::format("{}: {}", column + 1, name);
  name.resize(std::min(name.size(), kLongestName));
  std::vector<std::string> lines;
  for (std::string_view rest = name; !rest.empty() && std::ssize(lines) < side / kLinePitch;)
    lines.push_back(take_line(rest, side));
  top += (side - (std::ssize(lines) - 1) * kLinePitch - Canvas::kTextHeight) / 2;
  for (const std::string& line : lines) {
    canvas.write(left + (side - Canvas::text_width(line)) / 2, top, line, kText);
    top += kLinePitch;
  }
}

Array plotted_table(const Array& table, int64_t columns) {
  if (table.dtype() != DType::float64 || table.rank() != 2 || table.shape()[1] != columns) {
    throw InvalidArgument(
        fmt::format("pairs plot: needs float64 rows with {} columns, not {} of the shape {}", columns,
                    dtype_name(table.dtype()), format_shape(table.shape())));
  }
  return table.to(Device()).contiguous();
}

}  // namespace
}  // namespace isokern::detail

namespace isokern::copula {

using namespace detail;

void save_pairs_plot(const std::filesystem::path& path, const Array& observed, const Array& simulated,
                     std::span<const std::string> names) {
  const int64_t count = std::ssize(names);
  if (count < 1 || count > kMostPlottedVariables)
    throw InvalidArgument(
        fmt::format("pairs plot: can draw 1 to {} columns, not {}", kMostPlottedVariables, count));
  const Array below = plotted_table(observed, count);
  const Array above = plotted_table(simulated, count);
  const int64_t side = std::clamp<int64_t>(1000 / count, 100, 300) / kDot * kDot;
  const int64_t extent = count * (side + kGap) + kGap;
  Canvas canvas(extent, extent + Canvas::kTextHeight + kGap, kBackground);
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t column = 0; column < count; ++column) {
      const int64_t left = kGap + column * (side + kGap);
      const int64_t top = kGap + row * (side + kGap);
      if (row == column) {
        draw_name(canvas, left, top, side, names[row], row);
        continue;
      }
      draw_scatter(canvas, left, top, side, row > column ? below : above, std::min(row, column),
                   std::max(row, column), row > column ? kHeat : kCool);
    }
  }
  canvas.write(kGap, extent, "Below: the data's ranks. Above: the model's samples.", kText);
  canvas.save_png(path);
}

}  // namespace isokern::copula
