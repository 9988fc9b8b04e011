// The kinds of step in steps.cl.
#define TAKE_COLUMNS 0
#define TAKE_PAIRS 1
#define MERGE_RUNS 2
#define COUNT_KEY_TIES 3
#define COUNT_FULL_TIES 4
#define PUT_AVERAGE_RANKS 5
#define PUT_FIRST_RANKS 6
#define LOOK_UP_QUANTILES 7
#define TAKE_INTEGERS 8
#define PUT_ORDINALS 9

typedef struct {
  u32 kind;
  u32 items;
  // Of each line.
  u32 length;
  // Of the runs that are merged, or of the rows that are looked up. For integers, their sign bit if any.
  u32 width;
} StepShape;
