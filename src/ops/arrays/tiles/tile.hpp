#pragma once

#include <cstdint>

#include "ops/arrays/tiles/panels.hpp"

namespace isokern::detail::tiles {

/// What the lanes of a vector hold.
enum class Layout : uint8_t {
  rows,          ///< Neighbouring elements of one line: `step` is 1.
  columns,       ///< One element of neighbouring lines: `lane_stride` is 1.
  flat_columns,  ///< The same, and each strip follows the last.
};

/// A stretch of a panel's lines, as SIMD kernels see it. Strides count elements.
struct Tile {
  void* data = nullptr;
  int64_t lanes = 1;
  int64_t strips = 1;
  int64_t length = 1;
  int64_t lane_stride = 0;
  int64_t strip_stride = 0;
  int64_t step = 0;
  /// For the columns of a reduction along several axes, where each row is, in place of `step`.
  const int64_t* row_offsets = nullptr;

  static Tile packed(void* data, const Panel& panel, int64_t length, Layout layout) {
    const int64_t lanes = panel.lanes.extent;
    if (layout == Layout::rows) return {data, lanes, panel.strips.extent, length, length, lanes * length, 1};
    return {data, lanes, panel.strips.extent, length, 1, lanes, panel.lines()};
  }

  int64_t lines() const { return lanes * strips; }
  bool is_flat() const { return strips == 1 || strip_stride == lanes * lane_stride; }

  /// As one strip, if it is flat.
  Tile flattened() const {
    return is_flat() ? Tile{data, lines(), 1, length, lane_stride, 0, step, row_offsets} : *this;
  }

  template <class T>
  T* line(int64_t strip, int64_t lane) const {
    return static_cast<T*>(data) + strip * strip_stride + lane * lane_stride;
  }
};

/// Room for a row of so many lanes in whole vectors of any target.
inline int64_t padded_lanes(int64_t lanes) { return ceil_div(lanes, 16) * 16; }

}  // namespace isokern::detail::tiles
