#pragma once

#include <span>

#include "isokern/events/partial_grid.hpp"
#include "ops/events/grid/accumulate.hpp"

// A grid's unfinished cells on the host, where parts of a stream meet.
namespace isokern::detail {

/// What decides the meaning of the cells. Users store these words, so they keep their order.
struct GridWords {
  int64_t rule, width, height, channels, dtype, steps, cutoff;
  /// For a histogram whether it is exact, and for a voxel grid whether the polarities are apart.
  int64_t variant;
  int64_t horizon, window_us, first_accepted, last_accepted, origin, span;
  int64_t is_tone_mapped, is_mask, percentile_bits, white;

  bool operator==(const GridWords&) const = default;
};

GridWords words_of(const GridSpec& grid_spec, const Binning& planned);

/// What finish_cells() needs of a spec, with its time axis laid. None if the words are those of no spec.
std::optional<GridSpec> grid_spec_in(const GridWords& words);

inline int64_t cell_count(const Binning& binning) { return binning.planes() * binning.pixels(); }

/// The same on every device.
void read_cells(const Accumulated& sums, std::span<int64_t> cells);

/// The representation of cells that hold `events` events, as a host array.
Array finish_cells(const Device& host, const GridSpec& planned, std::span<const int64_t> cells,
                   int64_t events);

struct PartialGridAccess {
  static events::PartialGrid make(Render render, const events::Events& events) { return {render, events}; }
};

}  // namespace isokern::detail
