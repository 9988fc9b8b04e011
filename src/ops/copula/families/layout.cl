// What the host and the copula kernels agree on.

// In the order of copula::Family.
#define INDEP_FAMILY 0
#define GAUSSIAN_FAMILY 1
#define STUDENT_FAMILY 2
#define CLAYTON_FAMILY 3
#define GUMBEL_FAMILY 4
#define FRANK_FAMILY 5
#define JOE_FAMILY 6

// The bits of a task.
#define GIVE_LOG_PDF 1
#define GIVE_HFUNC1 2
#define GIVE_HFUNC2 4
// With one of the h-functions: its inverse.
#define INVERTED 8
// A fit asks for the arguments' scores in place of the h-functions, and then tries many correlations on them.
#define GIVE_SCORES 16
#define TAKE_SCORES 32

// The places among a pair copula's constants. A sign of -1 reflects that argument.
#define FIRST_SIGN 0
#define SECOND_SIGN 1
// The part of the log density that is constant.
#define LOG_SCALE 2

#define THETA 3
#define INVERSE_THETA 4
// theta - 1
#define THETA_EXCESS 5
// Clayton's theta / (theta + 1), Joe's and Gumbel's (theta - 1) / theta, and Frank's log(1 - exp(-theta)).
#define THETA_SHARE 6

// rho = RHO_ANCHOR - RHO_GAP, where the anchor is -1, 0 or 1. The spread is sqrt(1 - rho^2).
#define RHO_ANCHOR 3
#define RHO_GAP 4
#define SPREAD 5
#define INVERSE_SPREAD 6
#define NU 7
#define INVERSE_NU 8
#define INVERSE_NEXT_NU 9
// What nu adds to LOG_SCALE.
#define STUDENT_SCALE 10
// The tables of student_table.hpp, for nu and then nu + 1.
#define STUDENT_TABLES 11

// A table has two directions, each with a polynomial for squares up to STUDENT_NEAR and one for those up to
// STUDENT_FAR. Their variable is 1 / (square + pole), stretched to run from -1 to 1.
#define STUDENT_TERMS 28
#define TO_STUDENT 0
#define TO_NORMAL 56
#define STUDENT_TABLE_SIZE 112
#define STUDENT_NEAR 76.0
#define STUDENT_FAR 1400.0
#define NEAR_POLE 30.0
#define FAR_POLE 250.0

// A task for one pair copula, whose constants start at `law`.
typedef struct {
  u32 family;
  u32 task;
  u32 law;
  u32 unused;
} Rule;
