// A NonfiniteJob (kernels.hpp) as a kernel gets it.
typedef struct {
  // In samples.
  u32 length;
  u32 parts;
  // In real numbers.
  u32 pitch;
  u32 mark;
  u32 mark_mask;
  u32 mark_pitch;
  u32 unused0;
  u32 unused1;
} NonfiniteOperand;

typedef struct {
  u32 rows;
  // The outputs of a row, and those of a thread.
  u32 span;
  u32 run;
  // Output k has the terms whose indices add up to k + lead.
  u32 lead;
  u32 parts;
  // Output 0 is number `first_sum` of a row's `sum_count`, which are a ring.
  u32 first_sum;
  u32 sum_count;
  // The outputs that move from there to the destination, and its pitch in real numbers.
  u32 due;
  u32 due_pitch;
  u32 unused0;
  u32 unused1;
  u32 unused2;
} NonfiniteShape;
