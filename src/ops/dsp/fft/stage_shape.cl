// A stage is a run of passes that one kernel does. Before it a transform is `rest * length` points of
// `stride` interleaved blocks; after it, `rest` points of `stride * length`. A line is the `length` points
// that these passes join.
typedef struct {
  u32 length;
  u32 stride;
  u32 rest;
  u32 lines;
  // Where its first pass's twiddles start. A pass's are in rows of one output each.
  u32 twiddles;
  // For rows that each have their own spectrum, else 0.
  u32 spectrum_pitch;
  u32 first_transform;
  u32 transforms_per_row;
  // These are for passes in shared memory.
  u32 passes;
  u32 group_lines;
  u32 lanes;
  u32 footprint;
} Stage;
