// A group to a task, on OpenCL and WebGPU. It loads DEPTH terms of the tile's rows and columns at a time.
//
// The threads stand in a grid of DOWN by ACROSS, and each has SIZE by SIZE outputs, where SIZE is 4 or 8. A
// Four holds lines that are a quarter of the tile apart, so that neighbouring threads load and store
// neighbours.
#include "ops/products/engine/each.cl"

#define FOURS (SIZE / 4)
#define A_FOURS (DOWN * FOURS)
#define B_FOURS (ACROSS * FOURS)
#define SUMS (SIZE * SIZE)
// The threads that load one term, and the Fours that each loads.
#define LOADERS (THREADS / DEPTH)
#define A_LOADS ((A_FOURS + LOADERS - 1) / LOADERS)
#define B_LOADS (B_FOURS / LOADERS)
#if B_FOURS % LOADERS != 0
#error "the threads must share the columns evenly"
#endif

SHARED(Four, a_at_hand, DEPTH*(A_FOURS + 1));
SHARED(Four, b_at_hand, DEPTH*(B_FOURS + 1));
PRIVATE(u32, my_rows, 4 * A_LOADS);
PRIVATE(Spot, my_columns, 4 * B_LOADS);
PRIVATE(Value, a_next, 4 * A_LOADS);
PRIVATE(Value, b_next, 4 * B_LOADS);
PRIVATE(Value, a_now, SIZE);
PRIVATE(Value, b_now, SIZE);
PRIVATE(Value, sums, SUMS);
// The totals of earlier blocks of chains.
PRIVATE(Value, earlier, LEVELS* SUMS);

u32 loaded_four(u32 along_terms) {
  return select(thread_index % LOADERS, thread_index / DEPTH, along_terms == 1);
}
u32 loaded_term(u32 along_terms) {
  return select(thread_index / LOADERS, thread_index % DEPTH, along_terms == 1);
}

void fetch_terms(u32 first, u32 end) {
  const u32 in_a = first + loaded_term(division.a_along_terms);
  const u32 in_b = first + loaded_term(division.b_along_terms);
  UNROLL
  for (u32 i = 0; i < 4 * A_LOADS; i++) a_next[i] = ZERO;
  UNROLL
  for (u32 i = 0; i < 4 * B_LOADS; i++) b_next[i] = ZERO;
  if (in_a < end) {
    UNROLL
    for (u32 i = 0; i < 4 * A_LOADS; i++) a_next[i] = a_term(my_rows[i], in_a);
  }
  if (in_b < end) {
    UNROLL
    for (u32 i = 0; i < 4 * B_LOADS; i++) b_next[i] = b_term(my_columns[i], in_b);
  }
}

Four four_of(Value x, Value y, Value z, Value w) {
  Four four;
  four.x = packed_value(x);
  four.y = packed_value(y);
  four.z = packed_value(z);
  four.w = packed_value(w);
  return four;
}

void share_terms() {
  UNROLL
  for (u32 i = 0; i < A_LOADS; i++) {
    const u32 four = loaded_four(division.a_along_terms) + i * LOADERS;
    if (four < A_FOURS) {
      a_at_hand[loaded_term(division.a_along_terms) * (A_FOURS + 1) + four] =
          four_of(a_next[4 * i], a_next[4 * i + 1], a_next[4 * i + 2], a_next[4 * i + 3]);
    }
  }
  UNROLL
  for (u32 i = 0; i < B_LOADS; i++) {
    b_at_hand[loaded_term(division.b_along_terms) * (B_FOURS + 1) + loaded_four(division.b_along_terms) +
              i * LOADERS] = four_of(b_next[4 * i], b_next[4 * i + 1], b_next[4 * i + 2], b_next[4 * i + 3]);
  }
}

// A warp of 32 is four threads down and eight across, which asks the least of shared memory.
#if ACROSS == 16 && DOWN >= 4
u32 my_down() { return thread_index / 64 * 4 + thread_index / 8 % 4; }
u32 my_across() { return thread_index / 32 % 2 * 8 + thread_index % 8; }
#else
u32 my_down() { return thread_index / ACROSS; }
u32 my_across() { return thread_index % ACROSS; }
#endif

void add_term(u32 term) {
  UNROLL
  for (u32 i = 0; i < FOURS; i++) {
    const Four a = a_at_hand[term * (A_FOURS + 1) + my_down() + i * DOWN];
    const Four b = b_at_hand[term * (B_FOURS + 1) + my_across() + i * ACROSS];
    a_now[4 * i] = unpacked_value(a.x);
    a_now[4 * i + 1] = unpacked_value(a.y);
    a_now[4 * i + 2] = unpacked_value(a.z);
    a_now[4 * i + 3] = unpacked_value(a.w);
    b_now[4 * i] = unpacked_value(b.x);
    b_now[4 * i + 1] = unpacked_value(b.y);
    b_now[4 * i + 2] = unpacked_value(b.z);
    b_now[4 * i + 3] = unpacked_value(b.w);
  }
  UNROLL
  for (u32 i = 0; i < SUMS; i++) sums[i] = multiply_add(a_now[i / SIZE], b_now[i % SIZE], sums[i]);
}

// As Carry::push, and after the last chain as Carry::total.
void end_chain(u32 chain, bool is_last) {
  u32 level = 0;
  for (; (chain >> level) != 0 && (is_last || ((chain >> level) & 1) != 0); level++) {
    if (((chain >> level) & 1) != 0) {
      UNROLL
      for (u32 i = 0; i < SUMS; i++) sums[i] = plus(earlier[level * SUMS + i], sums[i]);
    }
  }
  if (is_last) return;
  UNROLL
  for (u32 i = 0; i < SUMS; i++) {
    earlier[level * SUMS + i] = sums[i];
    sums[i] = ZERO;
  }
}

void store_sums(Task task) {
  UNROLL
  for (u32 j = 0; j < SIZE; j++) {
    const u32 column = my_across() + j / 4 * ACROSS + j % 4 * B_FOURS;
    if (task.column + column < column_radix.count) {
      const u32 offset = out_offset(task, column);
      UNROLL
      for (u32 i = 0; i < SIZE; i++) {
        const u32 row = task.row + my_down() + i / 4 * DOWN + i % 4 * A_FOURS;
        if (row < row_steps.count) totals[offset + row * row_steps.in_out] = plus(sums[i * SIZE + j], ZERO);
      }
    }
  }
}

void multiply_tiles() {
  const Task task = task_at(group_index, DOWN * SIZE, ACROSS * SIZE, 16);
  UNROLL
  for (u32 i = 0; i < 4 * A_LOADS; i++)
    my_rows[i] = row_offset(task, loaded_four(division.a_along_terms) + i / 4 * LOADERS + i % 4 * A_FOURS);
  UNROLL
  for (u32 i = 0; i < 4 * B_LOADS; i++)
    my_columns[i] =
        column_spot(task, loaded_four(division.b_along_terms) + i / 4 * LOADERS + i % 4 * B_FOURS);
  UNROLL
  for (u32 i = 0; i < SUMS; i++) sums[i] = ZERO;
  fetch_terms(task.first_term, task.end_term);
  for (u32 first = task.first_term; first < task.end_term; first += CHAIN) {
    const u32 end = min(first + CHAIN, task.end_term);
    for (u32 term = first; term < end; term += DEPTH) {
      share_terms();
      sync_group();
      fetch_terms(term + DEPTH, task.end_term);
#if UNROLLS
      UNROLL
#endif
      for (u32 i = 0; i < DEPTH; i++) add_term(i);
      sync_group();
    }
    end_chain((first - task.first_term) / CHAIN, end == task.end_term);
  }
  store_sums(task);
}
