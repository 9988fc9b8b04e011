// The kinds of step in steps.cl.
#define PUT_AVERAGE_RANKS 0
#define PUT_FIRST_RANKS 1
#define LOOK_UP_QUANTILES 2
#define TAKE_ORDER 3
#define SPLIT_BY_BIT 4
#define COUNT_IN_BLOCKS 5

typedef struct {
  u32 kind;
  u32 items;
  // Of each line.
  u32 length;
  // Of the rows that are looked up, or of the blocks that a permutation is split into.
  u32 width;
} StepShape;
