// The steps that follow a sort, with a thread for each item of some lines.
#if JIT
#include "math/reals.cl"
#include "ops/copula/ranks/kinds.cl"
#endif

BUFFER(real, sorted);
BUFFER(real, destination);
// A permutation of each line's rows. It has two words for each until TAKE_ORDER has copied it.
BUFFER(u32, order);
BUFFER(u32, next_order);
// The bit by which `next_order` will be split, and the exclusive scan of that for `order`.
BUFFER(u32, flags);
BUFFER(u32, highs);
BUFFER(u32, counts);
PARAMETER(StepShape, shape);
PARAMETER(real, not_a_number);

PORTABLE bool is_before(real other, real value, bool or_equal) {
  return other < value || (or_equal && other == value) || (is_nan(value) && !is_nan(other));
}

// Where `value` would go among the sorted items from `first` to `end`: before those equal to it, or after.
PORTABLE u32 place_among(u32 first, u32 end, real value, bool after) {
  // Most numbers have no equal, and most lines no NaN.
  if (first == end || is_before(sorted[end - 1], value, after)) return end;
  if (!is_before(sorted[first], value, after)) return first;
  u32 low = first;
  u32 high = end;
  while (low < high) {
    const u32 middle = low + (high - low) / 2;
    if (is_before(sorted[middle], value, after)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

PORTABLE void put_rank(u32 item, u32 line_start) {
  const u32 line_end = line_start + shape.length;
  const u32 numbers = place_among(line_start, line_end, not_a_number, false) - line_start;
  const real value = sorted[item];
  u32 first = item;
  u32 end = item + 1;
  if (shape.kind == PUT_AVERAGE_RANKS) {
    first = place_among(line_start, item, value, false);
    end = place_among(item + 1, line_end, value, true);
  }
  const real rank = literal(0.5) * real((first - line_start) + (end - line_start) + 1);
  destination[line_start + order[2 * item]] = select(rank / real(numbers + 1), value, is_nan(value));
}

PORTABLE void put_order(u32 place, u32 row) {
  next_order[place] = row;
  flags[place] = u32((row & (shape.width / 2)) != 0);
}

// An item without the bit moves to its block's first half, and counts those with it that it passes.
PORTABLE void split_by_bit(u32 item, u32 row) {
  const u32 begin = item - (row & (2 * shape.width - 1));
  const u32 passed = highs[item] - highs[begin];
  const bool is_high = (order[item] & shape.width) != 0;
  if (!is_high) counts[item] += passed;
  put_order(select(item - passed, begin + shape.width + passed, is_high), order[item]);
}

PORTABLE void count_in_block(u32 item, u32 row) {
  const u32 own = order[item];
  u32 count = counts[item];
  for (u32 other = item - (row & (shape.width - 1)); other < item; other++) count += u32(order[other] > own);
  counts[item] = count;
}

PORTABLE void step_at(u32 item) {
  const u32 row = item % shape.length;
  if (shape.kind == TAKE_ORDER) {
    put_order(item, order[2 * item]);
    counts[item] = 0;
  } else if (shape.kind == SPLIT_BY_BIT) {
    split_by_bit(item, row);
  } else if (shape.kind == COUNT_IN_BLOCKS) {
    count_in_block(item, row);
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
