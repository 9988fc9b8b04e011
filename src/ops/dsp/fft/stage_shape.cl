// A stage is a run of passes that one kernel does. Before it a transform is `rest * length` points of
// `stride` interleaved blocks; after it, `rest` points of `stride * length`. A line is the `length` points
// that these passes join.
typedef struct {
  u32 length;
  u32 stride;
  u32 rest;
  u32 transforms;
  // Where its first pass's twiddles start. A pass's are in rows of one output each.
  u32 twiddles;
  // For rows that each have their own spectrum, else 0.
  u32 spectrum_pitch;
  u32 first_transform;
  u32 transforms_per_row;
  // These are for passes in shared memory.
  u32 passes;
  u32 group_lines;
  u32 lines_reciprocal;
  // From line to line in the tile.
  u32 footprint;
  // Lines are counted by this many transforms first, then by their `columns` in a transform.
  u32 interleaved;
  u32 columns;
  // One of the READS below, and whether the last pass writes memory itself.
  u32 reads;
  u32 writes_directly;
  // The first pass cuts a line into as many parts as its radix. Their pitch spreads them over the banks.
  u32 parts;
  u32 part_length;
  u32 part_reciprocal;
  u32 part_pitch;
  // Whether neighbouring threads take neighbouring lines when they stay in the tile.
  u32 across_tile;
  // The columns of a real signal's bin and of its mirror add up to the one, and their indices to the other,
  // but for a carry.
  u32 mirror_column;
  u32 mirror_index;
  u32 unused;
} Stage;

// The input goes to the tile in rounds, or the first pass reads it. Or its second half is zeros, so that a
// round has all that a butterfly of 16 needs.
#define READS_ROUNDS 0
#define READS_DIRECTLY 1
#define READS_HALVES 2

// A pass in shared memory. Its `count` butterflies to a line are numbered across `parts` first, then by their
// place in a block, and then by the block.
typedef struct {
  u32 radix;
  u32 count;
  u32 count_reciprocal;
  // Between a butterfly's points in the tile.
  u32 stride;
  // Where its twiddles start, and from those of one output to the next's.
  u32 table;
  u32 row;
  // The length of the blocks that it leaves.
  u32 left;
  u32 left_reciprocal;
  u32 parts;
  u32 parts_reciprocal;
} Pass;

// A thread moves this many points at a time between memory and the tile, or half as many and their mirrors.
#define ROUND 8

// A round starts at one of the `items`, which are numbered as in a Walk (tile_lines.cl). Its members are
// further points of that line, or that point of further lines.
typedef struct {
  u32 items;
  u32 divisor;
  u32 reciprocal;
  u32 across;
  u32 points_apart;
  u32 lines_apart;
  u32 unused;
  u32 unused_too;
} Rounds;

// Framing.order. Neighbours in memory are points of one line, or the same point of neighbouring lines. Lines
// that are SHORT go along too, but each has a row, and a thread takes one point of several.
#define ORDER_ALONG 0
#define ORDER_ACROSS 1
#define ORDER_SHORT 2

// With it, quotient_by() divides numbers whose product with the divisor is below 2^31.
PORTABLE u32 reciprocal_of(u32 divisor) { return 0x7FFFFFFF / divisor + 1; }
