// A Grid's cells, and its time axis.
#include "ops/events/binning.cl"
#include "ops/events/cell_words.cl"
#include "ops/events/summary.cl"

PARAMETER(u64, accepted_first);
PARAMETER(u64, accepted_width);
PARAMETER(u32, accepts_any);
PARAMETER(u64, origin);
PARAMETER(u64, span);
PARAMETER(f32, inverse_span);

// The accepted times are `accepted_width` or less after the first, unless there are none.
bool is_in_time(Event event) { return !less64(accepted_width, subtract64(event.t, accepted_first)); }

// The cells from `first_cell` on, each as two words.
BUFFER(atomic_u32, cells);
PARAMETER(u32, first_cell);
PARAMETER(u32, cell_count);

void add_to_grid(u32 cell, u64 amount) {
  const u32 own = cell - first_cell;
  if (own >= cell_count || is_zero64(amount)) return;
  const u32 high = carried(atomic_add(&cells[2 * own], amount.x), amount);
  if (high != 0) atomic_add(&cells[2 * own + 1], high);
}
