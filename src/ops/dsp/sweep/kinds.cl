// kernels.hpp says what these mean.
#define UNPACK_BINS 0
#define PACK_BINS 1
#define LOWER_BINS 2
#define MIRROR_BINS 3
#define REVERSE 4
#define WINDOW 5
#define OVERLAP_ADD 6
#define MIX 7
#define ADD_ROUNDED 8

typedef struct {
  u32 kind;
  u32 width;
  u32 terms;
  u32 span;
} SweepShape;
