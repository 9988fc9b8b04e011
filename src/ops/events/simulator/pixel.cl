// The simulator's stages, each for one index. C++ and CUDA include this too; see math/dialect.hpp.
// Times count microseconds from the earlier frame.

BUFFER(f32, frame);
// For each pixel: the earlier frame's level and luma, then the later one's.
BUFFER(Quad, light);
// For each pixel: the reference level, the filtered level, and the time from which it may fire.
BUFFER(Quad, state);
// The ON thresholds of all pixels, then the OFF ones.
BUFFER(f32, thresholds);
// For each step: its start, its length, its length in seconds, and how far it ends between the frames.
BUFFER(Quad, steps);
// For each pixel: at first its change of level, then its events, then the events before it.
BUFFER(u32, counts);
// Each event's time, and its pixel above its polarity.
BUFFER(u32, times);
BUFFER(u32, sources);

PARAMETER(u32, pixels);
PARAMETER(u32, step_count);
PARAMETER(u32, gap);
PARAMETER(u32, refractory);
PARAMETER(f32, angular_cutoff);
PARAMETER(f32, leak);
PARAMETER(f32, shot);
PARAMETER(u32, seed_low);
PARAMETER(u32, seed_high);
PARAMETER(u32, frame_index);
// The events of all pixels, once a pass that does not emit has counted them.
PARAMETER(u32, total);
PARAMETER(u32, emits);

// The bits of the greatest magnitudes that a frame may have above and below zero.
PARAMETER(u32, brightest);
PARAMETER(u32, darkest);

// The change is a float's bits, all ones for NaN, and one less for a value that the frame may not have.
PORTABLE void measure(u32 pixel) {
  const u32 given = as_uint(frame[pixel]);
  const u32 luma = select(min(given, 0x3F800000), 0, given >= 0x80000000);
  const f32 value = as_float(luma) * 255.0f;
  const f32 logarithmic = natural_log(as_float(max(as_uint(value), 0x41A00000)));
  const u32 level = select(as_uint(logarithmic), as_uint(value * 0.14978661f), value <= 20.0f);
  const u32 earlier = light[pixel].x;
  light[pixel] = make_quad(earlier, light[pixel].y, level, luma);
  const u32 change = as_uint(as_float(level) - as_float(earlier)) & 0x7FFFFFFF;
  const u32 magnitude = given & 0x7FFFFFFF;
  const bool strays = magnitude > select(brightest, darkest, given >= 0x80000000);
  counts[pixel] = select(select(change, 0xFFFFFFFE, strays), 0xFFFFFFFF, magnitude > 0x7F800000);
}

PORTABLE void settle(u32 pixel) {
  const Quad seen = light[pixel];
  light[pixel] = make_quad(seen.z, seen.w, seen.z, seen.w);
  state[pixel] = make_quad(seen.z, seen.z, refractory, 0);
}

typedef struct {
  f32 reference;
  f32 filtered;
  f32 error;
  f32 threshold;
  f32 crossings;
  // The mean number of noise events of each polarity.
  f32 noise;
} Response;

// A step of one pixel. It has no branch, so that it vectorises.
PORTABLE Response respond(f32 reference, f32 filtered, Quad seen, f32 on_threshold, f32 off_threshold,
                          Quad now) {
  const f32 seconds = as_float(now.z);
  const f32 goal = as_float(seen.x) + (as_float(seen.z) - as_float(seen.x)) * as_float(now.w);
  const f32 luma = as_float(seen.y) + (as_float(seen.w) - as_float(seen.y)) * as_float(now.w);
  const bool filters = angular_cutoff > 0.0f && now.y != 0;
  const f32 tau =
      1.0f / (as_float(select(0x3F800000, as_uint(angular_cutoff), filters)) * (0.1f + 0.9f * luma));
  const f32 share = as_float(min(as_uint(seconds / tau), 0x3F800000));
  const f32 leaked = reference - on_threshold * leak * seconds;
  Response response;
  response.filtered = as_float(select(as_uint(goal), as_uint(filtered + share * (goal - filtered)), filters));
  response.error = response.filtered - leaked;
  response.threshold =
      as_float(select(as_uint(-off_threshold), as_uint(on_threshold), response.error > 0.0f));
  response.crossings = f32(u32(response.error / response.threshold));
  response.reference = leaked + response.crossings * response.threshold;
  response.noise = shot * (1.0f - 0.75f * luma) * seconds * 0.5f;
  return response;
}

// Whether a noise event comes, and when, for ON and then for OFF.
PORTABLE Quad draw(u32 pixel, u32 step_index) {
  return philox(make_quad(pixel, step_index, frame_index, 0), seed_low, seed_high);
}

PORTABLE f32 uniform_of(u32 bits) { return f32(bits >> 1) * (1.0f / 2147483648.0f); }

// 1 - exp(-mean)
PORTABLE f32 chance_of(f32 mean) {
  if (mean < 0.0625f)
    return mean * (1.0f - mean * 0.5f * (1.0f - mean * 0.33333334f * (1.0f - mean * 0.25f)));
  if (mean > 80.0f) return 2.0f;
  return 1.0f - as_float(decay_bits(u32(mean * 12102203.0f)));
}

// A pixel's OFF events fill its rows from the front and its ON events from the back, so that a stable sort by
// time leaves them in order of polarity.
typedef struct {
  u32 pixel;
  u32 ready;
  u32 front;
  u32 back;
} Outlet;

PORTABLE Outlet open_outlet(u32 pixel) {
  Outlet outlet;
  outlet.pixel = pixel;
  outlet.ready = state[pixel].z;
  outlet.front = 0;
  outlet.back = 0;
  if (emits != 0) {
    outlet.front = counts[pixel];
    outlet.back = select(total, counts[min(pixel + 1, pixels - 1)], pixel + 1 < pixels);
  }
  return outlet;
}

PORTABLE Outlet fire(Outlet before, u32 time, bool is_on) {
  if (time < before.ready) return before;
  Outlet outlet = before;
  outlet.ready = time + refractory;
  outlet.front += u32(!is_on);
  outlet.back -= u32(is_on);
  if (emits != 0) {
    const u32 row = select(before.front, outlet.back, is_on);
    times[row] = time;
    sources[row] = 2 * outlet.pixel + u32(is_on);
  }
  return outlet;
}

// The whole part of the exact product, for a fraction up to 1.
PORTABLE u32 part_of(u32 whole, f32 fraction) {
  const u32 bits = min(as_uint(fraction), 0x3F800000);
  return multiply_high(2 * whole, (bits << 8) | 0x80000000) >> min(127 - (bits >> 23), 31);
}

PORTABLE Outlet fire_all(Outlet before, Response response, Quad random, Quad now) {
  Outlet outlet = before;
  for (u32 k = 1; k <= u32(response.crossings); k++)
    outlet = fire(outlet, now.x + part_of(now.y, f32(k) * response.threshold / response.error),
                  response.error > 0.0f);
  if (uniform_of(min(random.x, random.z)) < response.noise) {
    const f32 chance = chance_of(response.noise);
    if (uniform_of(random.x) < chance) outlet = fire(outlet, now.x + multiply_high(random.y, now.y), true);
    if (uniform_of(random.z) < chance) outlet = fire(outlet, now.x + multiply_high(random.w, now.y), false);
  }
  return outlet;
}

PORTABLE void close_outlet(Outlet outlet, f32 reference, f32 filtered) {
  if (emits == 0) {
    counts[outlet.pixel] = outlet.front - outlet.back;
    return;
  }
  const Quad seen = light[outlet.pixel];
  light[outlet.pixel] = make_quad(seen.z, seen.w, seen.z, seen.w);
  state[outlet.pixel] = make_quad(as_uint(reference), as_uint(filtered), max(outlet.ready, gap) - gap, 0);
}

// One kernel counts and emits, so that even a device that rounds loosely does both alike.
PORTABLE void expose(u32 pixel) {
  const Quad seen = light[pixel];
  f32 reference = as_float(state[pixel].x);
  f32 filtered = as_float(state[pixel].y);
  Outlet outlet = open_outlet(pixel);
  for (u32 index = 0; index < step_count; index++) {
    const Response response =
        respond(reference, filtered, seen, thresholds[pixel], thresholds[pixels + pixel], steps[index]);
    reference = response.reference;
    filtered = response.filtered;
    Quad random = make_quad(0, 0, 0, 0);
    if (shot > 0.0f) random = draw(pixel, index);
    outlet = fire_all(outlet, response, random, steps[index]);
  }
  close_outlet(outlet, reference, filtered);
}

// A stable sort by one digit of the time. An index is a run of rows, and our scan of the digits' counts,
// which are of shape (digits, runs), tells where its events go.
BUFFER(u32, digit_counts);
BUFFER(u32, sorted_times);
BUFFER(u32, sorted_sources);
PARAMETER(u32, runs);
PARAMETER(u32, run_length);
PARAMETER(u32, digit_shift);
PARAMETER(u32, digit_mask);

PORTABLE u32 counter_of(u32 time, u32 run) { return ((time >> digit_shift) & digit_mask) * runs + run; }

PORTABLE void count_digits(u32 run) {
  const u32 end = min(total, (run + 1) * run_length);
  for (u32 row = run * run_length; row < end; row++) digit_counts[counter_of(times[row], run)] += 1;
}

PORTABLE void move_by_digit(u32 run) {
  const u32 end = min(total, (run + 1) * run_length);
  for (u32 row = run * run_length; row < end; row++) {
    const u32 time = times[row];
    const u32 place = digit_counts[counter_of(time, run)];
    digit_counts[counter_of(time, run)] = place + 1;
    sorted_times[place] = time;
    sorted_sources[place] = sources[row];
  }
}

// The columns as words, four events to an index. Their lengths are rounded up to that.
BUFFER(u32, t_words);
BUFFER(u32, x_words);
BUFFER(u32, y_words);
BUFFER(u32, p_words);
PARAMETER(u32, width);
PARAMETER(u32, start_low);
PARAMETER(u32, start_high);

PORTABLE void unpack(u32 four) {
  u32 polarities = 0;
  for (u32 pair = 2 * four; pair < 2 * four + 2; pair++) {
    u32 xs = 0;
    u32 ys = 0;
    for (u32 row = 2 * pair; row < 2 * pair + 2; row++) {
      const u32 source = sources[min(row, total - 1)];
      const u32 low = start_low + times[min(row, total - 1)];
      t_words[2 * row] = low;
      t_words[2 * row + 1] = start_high + u32(low < start_low);
      xs |= (source / 2 % width) << (row % 2 * 16);
      ys |= (source / 2 / width) << (row % 2 * 16);
      polarities |= (source % 2) << (row % 4 * 8);
    }
    x_words[pair] = xs;
    y_words[pair] = ys;
  }
  p_words[four] = polarities;
}
