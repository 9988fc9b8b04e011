#include "ops/dsp/pieces.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/error.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

int64_t row_bytes_of(const Array& rows) { return rows.shape()[1] * itemsize(rows.dtype()); }

void apply_to_whole_rows(Stencil& stencil, const Stretch& in, const Stretch& out, int64_t first_row) {
  const auto rows_of = [](const Stretch& stretch, void* data) {
    return Rows{data, stretch.rows.dtype(), stretch.rows.shape()[1], stretch.first};
  };
  const int64_t widest = std::max({row_bytes_of(in.rows), row_bytes_of(out.rows), stencil.row_bytes});
  expect_launchable(stencil.device, widest);
  const Column columns[] = {input_column(in.rows, 0, in.rows.shape()[1]),
                            output_column(out.rows, 0, out.rows.shape()[1])};
  run_pipeline(
      stencil.device, out.rows.shape()[0], columns,
      [&](const Chunk& chunk) {
        stencil.run({first_row + chunk.first, chunk.count, rows_of(in, chunk.columns[0]),
                     rows_of(out, chunk.columns[1])});
      },
      launch_limit(stencil.device) / widest);
}

void apply_by_periods(Stencil& stencil, const Stretch& in, const Stretch& out, int64_t row,
                      int64_t first_row) {
  const StencilGeometry& geometry = stencil.geometry;
  const int64_t first_period = out.first / geometry.out_step;
  const int64_t periods = ceil_div(out.first + out.rows.shape()[1], geometry.out_step) - first_period;
  const auto column_of = [&](const Stretch& stretch, int64_t step, int64_t start, int64_t reach) {
    const int64_t bytes = itemsize(stretch.rows.dtype());
    Column column = input_column(stretch.rows, row * stretch.rows.shape()[1], step);
    column.shift = (first_period * step + start - stretch.first) * bytes;
    column.overhang = std::max<int64_t>(reach - step, 0) * bytes;
    column.bytes = row_bytes_of(stretch.rows);
    return column;
  };
  Column columns[] = {
      column_of(in, geometry.in_step, geometry.reach_first, geometry.reach_end - geometry.reach_first),
      column_of(out, geometry.out_step, 0, 0)};
  columns[1].is_output = true;
  int64_t most = periods;
  for (const Column& column : columns) {
    expect_launchable(stencil.device, std::max(std::min(column.item_bytes + column.overhang, column.bytes),
                                               stencil.row_bytes));
    most = std::clamp<int64_t>((launch_limit(stencil.device) - column.overhang) / column.item_bytes, 1, most);
  }
  run_pipeline(
      stencil.device, periods, columns,
      [&](const Chunk& chunk) {
        const auto rows_of = [&](const Stretch& stretch, size_t c) {
          const int64_t bytes = itemsize(stretch.rows.dtype());
          return Rows{chunk.columns[c], stretch.rows.dtype(),
                      columns[c].bytes_of(chunk.first, chunk.count) / bytes,
                      stretch.first + columns[c].start_of(chunk.first) / bytes};
        };
        stencil.run({first_row + row, 1, rows_of(in, 0), rows_of(out, 1)});
      },
      most);
}

}  // namespace

void apply(Stencil& stencil, const Stretch& in, const Stretch& out, int64_t first_row) {
  if (out.rows.size() == 0) return;
  const auto fits = [&](const Array& rows) {
    return row_bytes_of(rows) <= std::min(chunk_bytes(stencil.device, rows.device() == stencil.device),
                                          launch_limit(stencil.device));
  };
  // A stencil with no geometry needs whole rows.
  if (stencil.geometry.out_step == 0 || (fits(in.rows) && fits(out.rows)))
    return apply_to_whole_rows(stencil, in, out, first_row);
  for (int64_t row = 0; row < out.rows.shape()[0]; ++row) apply_by_periods(stencil, in, out, row, first_row);
}

// Kernels index real numbers with 31 bits.
int64_t launch_limit(const Device& device) { return std::min(chunk_bytes(device, true), int64_t{6} << 30); }

void expect_launchable(const Device& device, int64_t bytes) {
  if (bytes <= launch_limit(device)) return;
  throw Unsupported(
      fmt::format("this transform or filter needs {} of one array at once, and {} takes {}; shorten it "
                  "or use another device",
                  format_bytes(static_cast<double>(bytes)), device.name(),
                  format_bytes(static_cast<double>(launch_limit(device)))));
}

}  // namespace isokern::detail
