// kernels.hpp says what these mean.
#define REVERSE 0
#define OVERLAP_ADD 1
#define MIX 2
#define ADD_ROUNDED 3

typedef struct {
  u32 kind;
  u32 width;
  u32 terms;
  u32 span;
} SweepShape;
