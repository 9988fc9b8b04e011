// The Event and the Summary of summary.hpp.
#include "math/wide.cl"

PARAMETER(u32, count);
PARAMETER(u32, width);
PARAMETER(u32, height);

typedef struct {
  u64 t;
  u32 x;
  u32 y;
  u32 p;
} Event;

// Whether the byte is above 0 as an int8.
bool is_brighter(Event event) { return event.p - 1 < 127; }

bool is_on_sensor(Event event) { return event.x < width && event.y < height; }

// A summary is three maxima, so that zeros are the summary of nothing: of ~time and of time, both with the
// sign bit flipped, and of INT64_MAX - index for events off the sensor.
typedef struct {
  u64 earliest;
  u64 latest;
  u32 off_sensor;  // Within a launch: `count` - row.
} Summary;

// One for each group, of SUMMARY_WORDS.
BUFFER(u32, summaries);
#define SUMMARY_WORDS 5
SHARED(u32, workspace, WORKSPACE);

u64 greater64(u64 a, u64 b) { return select(a, b, less64(a, b)); }

Summary empty_summary() {
  Summary summary;
  summary.earliest = widen(0);
  summary.latest = widen(0);
  summary.off_sensor = 0;
  return summary;
}

Summary merged(Summary a, Summary b) {
  Summary summary;
  summary.earliest = greater64(a.earliest, b.earliest);
  summary.latest = greater64(a.latest, b.latest);
  summary.off_sensor = max(a.off_sensor, b.off_sensor);
  return summary;
}

Summary including_times(Summary earlier, u64 first, u64 last) {
  Summary summary = earlier;
  summary.earliest = greater64(summary.earliest, first ^ make64(ALL_ONES, ~SIGN));
  summary.latest = greater64(summary.latest, last ^ make64(0, SIGN));
  return summary;
}

Summary including(Summary earlier, Event event, u32 row) {
  if (is_on_sensor(event)) return including_times(earlier, event.t, event.t);
  Summary summary = earlier;
  summary.off_sensor = max(summary.off_sensor, count - row);
  return summary;
}

void share_summary(Summary summary) {
  const u32 first = thread_index * SUMMARY_WORDS;
  workspace[first] = summary.earliest.x;
  workspace[first + 1] = summary.earliest.y;
  workspace[first + 2] = summary.latest.x;
  workspace[first + 3] = summary.latest.y;
  workspace[first + 4] = summary.off_sensor;
}

Summary shared_summary(u32 owner) {
  const u32 first = owner * SUMMARY_WORDS;
  Summary summary;
  summary.earliest = make64(workspace[first], workspace[first + 1]);
  summary.latest = make64(workspace[first + 2], workspace[first + 3]);
  summary.off_sensor = workspace[first + 4];
  return summary;
}

// Leaves the summary of the whole group as that of thread 0.
void merge_summaries(Summary own) {
  share_summary(own);
  sync_group();
  for (u32 apart = THREADS / 2; apart > 0; apart /= 2) {
    if (thread_index < apart)
      share_summary(merged(shared_summary(thread_index), shared_summary(thread_index + apart)));
    sync_group();
  }
}

void publish_summary(Summary own) {
  merge_summaries(own);
  for (u32 i = thread_index; i < SUMMARY_WORDS; i += THREADS)
    summaries[group_index * SUMMARY_WORDS + i] = workspace[i];
}
