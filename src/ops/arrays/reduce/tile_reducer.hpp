#pragma once

#include <cstdint>

#include "ops/arrays/reduce/tile_kernels.hpp"
#include "ops/arrays/tiles/workers.hpp"

namespace isokern::detail::tiles {

/// Finds the totals of a tile's lines, packed.
inline void reduce_tile(const TileReduceKernels& kernels, Tile tile, Layout layout, bool is_far,
                        Buffer& scratch, void* totals) {
  if (layout == Layout::rows) return kernels.rows(tile, kernels.bits.flip, is_far, totals);
  const int64_t pitch = padded_lanes(tile.lines());
  while (tile.length > kFanIn) {
    const int64_t rows = ceil_div(tile.length, kFanIn);
    void* level = scratch.reserve<uint64_t>(rows * pitch);
    kernels.columns(tile, kernels.bits.flip, level, pitch);
    tile = {.data = level, .lanes = tile.lines(), .length = rows, .lane_stride = 1, .step = pitch};
  }
  kernels.columns(tile, kernels.bits.flip, totals, 0);
}

}  // namespace isokern::detail::tiles
