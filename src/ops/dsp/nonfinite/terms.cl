// Adds the terms that have a NaN or an infinity to a run of outputs. Their order does not matter.
#if JIT
// clang-format off
#include "math/reals.cl"
#include "ops/dsp/marks.cl"
#include "ops/dsp/nonfinite/terms_shape.cl"
// clang-format on
#endif

BUFFER(real, samples);
BUFFER(u32, sample_marks);
BUFFER(real, taps);
BUFFER(u32, tap_marks);
BUFFER(real, sums);
BUFFER(real, destination);
PARAMETER(NonfiniteOperand, of_samples);
PARAMETER(NonfiniteOperand, of_taps);
PARAMETER(NonfiniteShape, shape);

// Outputs of a row, and the operand that is searched for them.
typedef struct {
  u32 row;
  u32 first;
  u32 end;
  bool in_taps;
} Search;

PORTABLE NonfiniteOperand operand(bool is_taps) {
  if (is_taps) return of_taps;
  return of_samples;
}

PORTABLE real number_in(bool is_taps, u32 row, u32 number) {
  if (is_taps) return taps[row * of_taps.pitch + number];
  return samples[row * of_samples.pitch + number];
}

PORTABLE bool is_marked(bool is_taps, u32 entry) {
  if (is_taps) return tap_marks[entry] == of_taps.mark;
  return sample_marks[entry] == of_samples.mark;
}

PORTABLE bool has_terms() { return is_marked(false, 0) || is_marked(true, 0); }
PORTABLE bool may_have_due() { return shape.due > 0 && (sample_marks[0] != 0 || has_terms()); }

PORTABLE u32 sum_index(u32 row, u32 output) {
  return (row * shape.sum_count + (shape.first_sum + output) % shape.sum_count) * shape.parts;
}

// Adds the terms of one part of an element. True if it leaves NaN in all that this part of any element has
// a term in, so that the search can end.
PORTABLE bool add_terms(Search search, u32 element, u32 part, real number) {
  const NonfiniteOperand other = operand(!search.in_taps);
  bool are_nan = true;
  for (u32 output = search.first; output < search.end; output++) {
    const u32 partner = output + shape.lead - element;
    for (u32 other_part = 0; other_part < other.parts; other_part++) {
      const u32 index = sum_index(search.row, output) + (part ^ other_part);
      if (partner < other.length) {
        real term = number * number_in(!search.in_taps, search.row, partner * other.parts + other_part);
        if (part + other_part == 2) term = -term;
        sums[index] = sums[index] + term;
      }
      are_nan = are_nan && is_nan(sums[index]);
    }
  }
  return are_nan;
}

// The same for those of the elements from `first` to `end` that are not finite.
PORTABLE bool add_terms_among(Search search, u32 first, u32 end, u32 part) {
  const NonfiniteOperand own = operand(search.in_taps);
  for (u32 element = first; element < end; element++) {
    const u32 position = search.row * own.mark_pitch + element * own.parts;
    if (!is_marked(search.in_taps, mark_entry(position, own.mark_mask))) {
      element += (GRANULE - 1 - position % GRANULE) / own.parts;
      continue;
    }
    const real number = number_in(search.in_taps, search.row, element * own.parts + part);
    if (is_finite(number)) continue;
    if (add_terms(search, element, part, number)) return true;
  }
  return false;
}

PORTABLE void search_operand(Search search) {
  if (!is_marked(search.in_taps, 0)) return;
  const NonfiniteOperand own = operand(search.in_taps);
  const NonfiniteOperand other = operand(!search.in_taps);
  const u32 end = min(search.end + shape.lead, own.length);
  const u32 first = max(search.first + shape.lead + 1, other.length) - other.length;
  // The elements from this one on have a term in the run's last output, so they are likelier to end the
  // search.
  const u32 middle = min(max(search.end + shape.lead, other.length) - other.length, end);
  for (u32 part = 0; part < own.parts; part++) {
    if (!add_terms_among(search, middle, end, part)) add_terms_among(search, first, middle, part);
  }
}

PORTABLE void move_due(u32 row, u32 first, u32 end) {
  for (u32 output = first; output < end; output++) {
    for (u32 part = 0; part < shape.parts; part++) {
      const u32 index = sum_index(row, output) + part;
      if (is_finite(sums[index])) continue;
      destination[row * shape.due_pitch + output * shape.parts + part] = sums[index];
      sums[index] = literal(0.0);
    }
  }
}

PORTABLE void add_run(u32 index) {
  if (!has_terms() && !may_have_due()) return;
  const u32 runs = (shape.span + shape.run - 1) / shape.run;
  Search search;
  search.row = index / runs;
  search.first = index % runs * shape.run;
  search.end = min(search.first + shape.run, shape.span);
  if (search.row >= shape.rows) return;
  search.in_taps = false;
  search_operand(search);
  search.in_taps = true;
  search_operand(search);
  move_due(search.row, search.first, min(search.end, shape.due));
}

#if JIT
void add_runs() { add_run(group_index * THREADS + thread_index); }
#endif
