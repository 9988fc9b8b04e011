// A job of kernels.hpp as a kernel gets it.
typedef struct {
  u32 lines;
  // The samples or the items of each line.
  u32 length;
  // The blocks or the groups into which those are cut.
  u32 parts;
  // The states that each line has in `starts`, or 0 if all parts start from zeros.
  u32 start_pitch;
  u32 has_outputs;
  // For carry.cl.
  u32 item_pitch;
  u32 converts;
  // For sequence.cl.
  u32 order;
  u32 is_complex;
  u32 spare_a;
  u32 spare_b;
  u32 spare_c;
} Iir;
