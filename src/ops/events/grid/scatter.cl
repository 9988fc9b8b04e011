// Adds events straight to the grid, and finishes the survey and the grid.
#include "math/floats.cl"
#include "ops/events/grid/events.cl"

BUFFER(u64, times);
BUFFER(u16, xs);
BUFFER(u16, ys);
BUFFER(u8, polarities);

void add_event(Event event) {
  const u32 pixel = event.y * width + event.x;
  const u32 pixels = width * height;
  const bool is_on = event.p != 0;
  if (counts_only != 0) {
    add_to_grid(select(channels - 1, 0, is_on) * pixels + pixel, widen(1));
    return;
  }
  // There are few bins, so a float quotient is off by one at most.
  const u64 scaled = multiply64(subtract64(event.t, origin), steps);
  u32 bin = u32((f32(scaled.y) * 4294967296.0f + f32(scaled.x)) * inverse_span);
  u64 rest = subtract64(scaled, multiply64(span, bin));
  if (is_negative64(rest)) {
    bin--;
    rest = add64(rest, span);
  } else if (!less64(rest, span)) {
    bin++;
    rest = subtract64(rest, span);
  }
  const u64 own = subtract64(span, rest);
  if (bin < channels) add_to_grid(bin * pixels + pixel, select(negate64(own), own, is_on));
  if (bin + 1 < channels) add_to_grid((bin + 1) * pixels + pixel, select(negate64(rest), rest, is_on));
}

void scatter() {
  Survey survey = empty_survey();
  const u32 end = min(count, (group_index + 1) * BATCH);
  for (u32 row = group_index * BATCH + thread_index; row < end; row += THREADS) {
    Event event;
    event.t = times[row];
    event.x = xs[row];
    event.y = ys[row];
    event.p = polarities[row];
    survey = including(survey, event, row);
    if (is_on_sensor(event) && accepts_any != 0 && is_in_time(event)) add_event(event);
  }
  publish_survey(survey);
}

BUFFER(u64, total_survey);
PARAMETER(u32, survey_count);
// INT64_MAX less the index, in the whole stream, of the row after the last.
PARAMETER(u64, key_of_end);

void gather_surveys() {
  Survey survey = empty_survey();
  for (u32 i = thread_index * SURVEY_WORDS; i < survey_count * SURVEY_WORDS; i += THREADS * SURVEY_WORDS) {
    Survey other;
    other.earliest = make64(surveys[i], surveys[i + 1]);
    other.latest = make64(surveys[i + 2], surveys[i + 3]);
    other.off_sensor = surveys[i + 4];
    survey = merged(survey, other);
  }
  merge_surveys(survey);
  if (thread_index != 0) return;
  const Survey found = shared_survey(0);
  total_survey[0] = greater64(total_survey[0], found.earliest);
  total_survey[1] = greater64(total_survey[1], found.latest);
  if (found.off_sensor != 0)
    total_survey[2] = greater64(total_survey[2], add64(key_of_end, widen(found.off_sensor)));
}

BUFFER(u64, finished_cells);
BUFFER(u32, output);

void write_grid() {
  const u32 cell = group_index * THREADS + thread_index;
  if (cell >= cell_count) return;
  const u64 words = finished_cells[cell];
  const u64 sum = add64(widen_signed(words.x), make64(0, words.y));
  if (counts_only != 0) {
    output[2 * cell] = sum.x;
    output[2 * cell + 1] = sum.y;
  } else if (is_zero64(sum)) {
    output[cell] = 0;
  } else {
    output[cell] =
        (sum.y & SIGN) | quotient_by_way_of_f64(select(sum, negate64(sum), is_negative64(sum)), span);
  }
}
