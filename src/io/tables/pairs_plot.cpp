#include "io/tables/pairs_plot.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "io/canvas.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kGap = 6;
constexpr int64_t kDot = 2;
constexpr Ramp kCool = {{{0, 0, 0}, {25, 70, 140}, {45, 145, 205}, {130, 215, 235}, {245, 255, 255}}};

void draw_scatter(Canvas& canvas, int64_t left, int64_t top, int64_t side, const Array& table, int64_t across,
                  int64_t up, const Ramp& ramp) {
  const int64_t cells = side / kDot;
  const int64_t rows = table.shape()[0];
  const auto cell_of = [&](int64_t row, int64_t column) {
    return std::min<int64_t>(table.data<double>()[row * table.shape()[1] + column] * cells, cells - 1);
  };
  std::vector<int64_t> counts(cells * cells);
  for (int64_t row = 0; row < rows; ++row)
    ++counts[(cells - 1 - cell_of(row, up)) * cells + cell_of(row, across)];
  // A lone point must show, and so must a cell ten times as full as the mean.
  const double full = std::max(4.0, 10.0 * rows / (cells * cells));
  for (int64_t k = 0; k < cells * cells; ++k) {
    canvas.fill(left + k % cells * kDot, top + k / cells * kDot, kDot, kDot,
                colour_along(ramp, std::sqrt(std::min(counts[k] / full, 1.0))));
  }
}

void draw_name(Canvas& canvas, int64_t left, int64_t top, int64_t side, std::string name) {
  name.resize(std::min<size_t>(name.size(), side));
  while (Canvas::text_width(name) > side) name.pop_back();
  canvas.write(left + (side - Canvas::text_width(name)) / 2, top + (side - Canvas::kTextHeight) / 2, name,
               kText);
}

}  // namespace

void save_pairs_plot(const std::filesystem::path& path, const Array& observed, const Array& simulated,
                     std::span<const std::string> names) {
  const int64_t count = std::ssize(names);
  const int64_t side = std::clamp<int64_t>(1000 / count, 100, 300) / kDot * kDot;
  const int64_t extent = count * (side + kGap) + kGap;
  Canvas canvas(extent, extent + Canvas::kTextHeight + kGap, kBackground);
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t column = 0; column < count; ++column) {
      const int64_t left = kGap + column * (side + kGap);
      const int64_t top = kGap + row * (side + kGap);
      if (row == column) {
        draw_name(canvas, left, top, side, names[row]);
        continue;
      }
      draw_scatter(canvas, left, top, side, row > column ? observed : simulated, std::min(row, column),
                   std::max(row, column), row > column ? kHeat : kCool);
    }
  }
  canvas.write(kGap, extent, "Below: the data's ranks. Above: the model's samples.", kText);
  canvas.save_png(path);
}

}  // namespace isokern::detail
