// Adds events straight to the grid, and finishes the summary and the grid.
#include "ops/events/grid/cells.cl"

BUFFER(u64, times);
BUFFER(u16, xs);
BUFFER(u16, ys);
BUFFER(u8, polarities);

void add_event(Event event) {
  const Shares shares = shares_of(subtract64(event.t, origin), is_brighter(event), span, inverse_span);
  const u32 cell = (shares.plane * height + event.y) * width + event.x;
#if LATEST
  if (cell - first_cell < cell_count) atomic_max(&cells[2 * (cell - first_cell)], shares.first.x);
#else
  add_to_grid(cell, shares.first);
  add_to_grid(cell + next_plane() * width * height, shares.second);
#endif
}

void scatter() {
  Summary summary = empty_summary();
  const u32 end = min(count, (group_index + 1) * BATCH);
  for (u32 row = group_index * BATCH + thread_index; row < end; row += THREADS) {
    Event event;
    event.t = times[row];
    event.x = xs[row];
    event.y = ys[row];
    event.p = polarities[row];
    summary = including(summary, event, row);
    if (is_on_sensor(event) && accepts_any != 0 && is_in_time(event)) add_event(event);
  }
  publish_summary(summary);
}

BUFFER(u64, total_summary);
PARAMETER(u32, summary_count);
// INT64_MAX less the index, in the whole stream, of the row after the last.
PARAMETER(u64, key_of_end);

void gather_summaries() {
  Summary summary = empty_summary();
  for (u32 i = thread_index * SUMMARY_WORDS; i < summary_count * SUMMARY_WORDS;
       i += THREADS * SUMMARY_WORDS) {
    Summary other;
    other.earliest = make64(summaries[i], summaries[i + 1]);
    other.latest = make64(summaries[i + 2], summaries[i + 3]);
    other.off_sensor = summaries[i + 4];
    summary = merged(summary, other);
  }
  merge_summaries(summary);
  if (thread_index != 0) return;
  const Summary found = shared_summary(0);
  total_summary[0] = greater64(total_summary[0], found.earliest);
  total_summary[1] = greater64(total_summary[1], found.latest);
  if (found.off_sensor != 0)
    total_summary[2] = greater64(total_summary[2], add64(key_of_end, widen(found.off_sensor)));
}

BUFFER(u64, finished_cells);
BUFFER(u64, event_cells);
BUFFER(u32, output);

u64 finished(u32 cell) {
#if MEAN
  const u64 divisor = cell_of(event_cells[cell].x, event_cells[cell].y);
#else
  const u64 divisor = span;
#endif
  return finish_cell(cell_of(finished_cells[cell].x, finished_cells[cell].y), divisor);
}

// A thread writes one cell, or a word of four.
void write_grid() {
  const u32 index = group_index * THREADS + thread_index;
#if HISTOGRAM
  u32 word = 0;
  for (u32 cell = 4 * index; cell < min(4 * index + 4, cell_count); cell++)
    word |= finished(cell).x << (cell % 4 * 8);
  if (4 * index < cell_count) output[index] = word;
#else
  if (index >= cell_count) return;
  const u64 bits = finished(index);
  output[index * (output_bytes / 4)] = bits.x;
  if (output_bytes == 8) output[2 * index + 1] = bits.y;
#endif
}
