// The steps of sorting on a GPU, with a thread for each item of some lines. An item is a key in `source` and
// a companion, which decides between equal keys.
#if JIT
#include "math/reals.cl"
#include "ops/copula/ranks/kinds.cl"
#endif
#include "math/probability.cl"

BUFFER(real, source);
BUFFER(real, companions);
BUFFER(real, destination);
BUFFER(real, next_companions);
// Two columns for each line, or the low and the high word of each integer.
BUFFER(u32, chosen);
// Two words for each item, so that they can be summed as int64.
BUFFER(u32, counts);
PARAMETER(StepShape, shape);
PARAMETER(real, not_a_number);

PORTABLE bool precedes(real a, real b) { return a < b || (is_nan(b) && !is_nan(a)); }

PORTABLE bool item_precedes(u32 i, u32 j, bool by_both) {
  if (precedes(source[i], source[j])) return true;
  return by_both && !precedes(source[j], source[i]) && precedes(companions[i], companions[j]);
}

// Where `item` would go among the sorted items from `first` to `end`: before those equal to it, or after.
PORTABLE u32 place_among(u32 first, u32 end, u32 item, bool by_both, bool after) {
  u32 low = first;
  u32 high = end;
  while (low < high) {
    const u32 middle = low + (high - low) / 2;
    if ((after && !item_precedes(item, middle, by_both)) ||
        (!after && item_precedes(middle, item, by_both))) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

PORTABLE void put_count(u32 item, u32 count) {
  counts[2 * item] = count;
  counts[2 * item + 1] = 0;
}

// Each item finds its place by searching the other run. One of a later run counts those that it overtakes.
PORTABLE void merge_runs(u32 item, u32 line_start) {
  const u32 line_end = line_start + shape.length;
  const u32 first = item - (item - line_start) % (2 * shape.width);
  const u32 middle = min(first + shape.width, line_end);
  u32 place = 0;
  if (item < middle) {
    place = item + (place_among(middle, min(middle + shape.width, line_end), item, true, false) - middle);
  } else {
    place = place_among(first, middle, item, true, true) + (item - middle);
    counts[2 * item] += item - place;
  }
  destination[place] = source[item];
  next_companions[place] = companions[item];
}

// The companions are the items' rows.
PORTABLE void put_rank(u32 item, u32 line_start) {
  u32 numbers = 0;
  u32 high = shape.length;
  while (numbers < high) {
    const u32 middle = numbers + (high - numbers) / 2;
    if (is_nan(source[line_start + middle])) {
      high = middle;
    } else {
      numbers = middle + 1;
    }
  }
  u32 first = item;
  u32 end = item + 1;
  if (shape.kind == PUT_AVERAGE_RANKS) {
    first = place_among(line_start, item, item, false, false);
    end = place_among(item, line_start + shape.length, item, false, true);
  }
  const real rank = literal(0.5) * real((first - line_start) + (end - line_start) + 1);
  destination[line_start + u32(companions[item])] =
      select(rank / real(numbers + 1), source[item], is_nan(source[item]));
}

PORTABLE real low_word_of(u32 item) { return real(chosen[2 * item]); }
PORTABLE real high_word_of(u32 item) { return real(chosen[2 * item + 1] ^ shape.width); }

// Counts the sorted integers of the line that are less than the item's.
PORTABLE void put_ordinal(u32 item, u32 line_start) {
  const real key = high_word_of(item);
  const real companion = low_word_of(item);
  u32 low = line_start;
  u32 high = line_start + shape.length;
  while (low < high) {
    const u32 middle = low + (high - low) / 2;
    if (source[middle] < key || (source[middle] == key && companions[middle] < companion)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  destination[item] = real(low - line_start);
}

// The items are probabilities in rows, and the companions are the sorted columns.
PORTABLE void look_up_quantile(u32 item) {
  const real p = source[item];
  const real last = real(shape.length - 1);
  const real raw = fma(p, real(shape.length + 1), literal(-1.0));
  const real place = select(literal(0.0), select(last, raw, raw < last), raw > literal(0.0));
  const u32 below = u32(place);
  const u32 column = (item % shape.width) * shape.length;
  const real low = companions[column + below];
  const real high = companions[column + min(below + 1, shape.length - 1)];
  const real share = place - real(below);
  // In halves, so that the difference cannot overflow.
  const real between = fma(share + share, literal(0.5) * high - literal(0.5) * low, low);
  destination[item] = select(select(high, between, between < high), not_a_number, is_no_probability(p));
}

PORTABLE void step_at(u32 item) {
  const u32 line = item / shape.length;
  const u32 row = item % shape.length;
  if (shape.kind == TAKE_COLUMNS) {
    destination[item] = source[item];
    next_companions[item] = real(row);
    put_count(item, 0);
  } else if (shape.kind == TAKE_PAIRS) {
    destination[item] = source[chosen[2 * line] * shape.length + row];
    next_companions[item] = source[chosen[2 * line + 1] * shape.length + row];
    put_count(item, u32(is_nan(destination[item]) || is_nan(next_companions[item])));
  } else if (shape.kind == TAKE_INTEGERS) {
    destination[item] = high_word_of(item);
    next_companions[item] = low_word_of(item);
    put_count(item, 0);
  } else if (shape.kind == PUT_ORDINALS) {
    put_ordinal(item, item - row);
  } else if (shape.kind == MERGE_RUNS) {
    merge_runs(item, item - row);
  } else if (shape.kind == COUNT_KEY_TIES || shape.kind == COUNT_FULL_TIES) {
    put_count(item, item - place_among(item - row, item, item, shape.kind == COUNT_FULL_TIES, false));
  } else if (shape.kind == LOOK_UP_QUANTILES) {
    look_up_quantile(item);
  } else {
    put_rank(item, item - row);
  }
}

#if JIT
void rank_step() {
  const u32 item = group_index * THREADS + thread_index;
  if (item < shape.items) step_at(item);
}
#endif
