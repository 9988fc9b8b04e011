// The Event and the Survey of survey.hpp.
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

// A survey is three maxima, so that zeros are the survey of nothing: of ~time and of time, both with the
// sign bit flipped, and of INT64_MAX - index for events off the sensor.
typedef struct {
  u64 earliest;
  u64 latest;
  u32 off_sensor;  // Within a launch: `count` - row.
} Survey;

// One for each group, of SURVEY_WORDS.
BUFFER(u32, surveys);
#define SURVEY_WORDS 5
SHARED(u32, workspace, WORKSPACE);

u64 greater64(u64 a, u64 b) { return select(a, b, less64(a, b)); }

Survey empty_survey() {
  Survey survey;
  survey.earliest = widen(0);
  survey.latest = widen(0);
  survey.off_sensor = 0;
  return survey;
}

Survey merged(Survey a, Survey b) {
  Survey survey;
  survey.earliest = greater64(a.earliest, b.earliest);
  survey.latest = greater64(a.latest, b.latest);
  survey.off_sensor = max(a.off_sensor, b.off_sensor);
  return survey;
}

Survey including_times(Survey earlier, u64 first, u64 last) {
  Survey survey = earlier;
  survey.earliest = greater64(survey.earliest, first ^ make64(ALL_ONES, ~SIGN));
  survey.latest = greater64(survey.latest, last ^ make64(0, SIGN));
  return survey;
}

Survey including(Survey earlier, Event event, u32 row) {
  if (is_on_sensor(event)) return including_times(earlier, event.t, event.t);
  Survey survey = earlier;
  survey.off_sensor = max(survey.off_sensor, count - row);
  return survey;
}

void share_survey(Survey survey) {
  const u32 first = thread_index * SURVEY_WORDS;
  workspace[first] = survey.earliest.x;
  workspace[first + 1] = survey.earliest.y;
  workspace[first + 2] = survey.latest.x;
  workspace[first + 3] = survey.latest.y;
  workspace[first + 4] = survey.off_sensor;
}

Survey shared_survey(u32 owner) {
  const u32 first = owner * SURVEY_WORDS;
  Survey survey;
  survey.earliest = make64(workspace[first], workspace[first + 1]);
  survey.latest = make64(workspace[first + 2], workspace[first + 3]);
  survey.off_sensor = workspace[first + 4];
  return survey;
}

// Leaves the survey of the whole group as that of thread 0.
void merge_surveys(Survey own) {
  share_survey(own);
  sync_group();
  for (u32 apart = THREADS / 2; apart > 0; apart /= 2) {
    if (thread_index < apart)
      share_survey(merged(shared_survey(thread_index), shared_survey(thread_index + apart)));
    sync_group();
  }
}

void publish_survey(Survey own) {
  merge_surveys(own);
  for (u32 i = thread_index; i < SURVEY_WORDS; i += THREADS)
    surveys[group_index * SURVEY_WORDS + i] = workspace[i];
}
