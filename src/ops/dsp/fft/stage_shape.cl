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
  // Whether the first pass reads memory itself, and the last writes it.
  u32 reads_directly;
  u32 writes_directly;
} Stage;

// Framing.order. Neighbours in memory are points of one line, or the same point of neighbouring lines. Lines
// that are SHORT go along too, but each has a row, and a thread takes one point of several.
#define ORDER_ALONG 0
#define ORDER_ACROSS 1
#define ORDER_SHORT 2

// With it, quotient_by() divides numbers whose product with the divisor is below 2^31.
PORTABLE u32 reciprocal_of(u32 divisor) { return 0x7FFFFFFF / divisor + 1; }
PORTABLE u32 quotient_by(u32 number, u32 reciprocal) { return multiply_high(2 * number, reciprocal); }
