// The kinds of step in steps.cl.
#define PUT_AVERAGE_RANKS 0
#define PUT_FIRST_RANKS 1
#define TAKE_ORDER 2
#define SPLIT_BY_BIT 3
#define COUNT_IN_BLOCKS 4

typedef struct {
  u32 kind;
  u32 items;
  // Of each line.
  u32 length;
  // Of the blocks that a permutation is split into.
  u32 width;
} StepShape;
