// What the host and the copula kernels agree on.

// In the order of copula::Family.
#define INDEP_FAMILY 0
#define GAUSSIAN_FAMILY 1
#define STUDENT_FAMILY 2
#define CLAYTON_FAMILY 3
#define GUMBEL_FAMILY 4
#define FRANK_FAMILY 5
#define JOE_FAMILY 6
#define BB1_FAMILY 7
#define BB6_FAMILY 8
#define BB7_FAMILY 9
#define BB8_FAMILY 10
#define TAWN_FAMILY 11
#define TLL_FAMILY 12

// The bits of a task.
#define GIVE_LOG_PDF 1
#define GIVE_HFUNC1 2
#define GIVE_HFUNC2 4
// With one of the h-functions: its inverse.
#define INVERTED 8
// A fit asks for the arguments' scores in place of the h-functions, and then tries many correlations on them.
#define GIVE_SCORES 16
#define TAKE_SCORES 32
// The distribution function, in place of the log density.
#define GIVE_CDF 64
// For h-functions whose difference is taken.
#define UNCLIPPED 128
// In a batch: the log density times the row's weight.
#define WEIGHTED 256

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

// The same four for the delta of the BB families, which lie TO_DELTA further on.
#define TO_DELTA 4
#define DELTA 7
#define INVERSE_DELTA 8
#define DELTA_EXCESS 9
#define DELTA_SHARE 10
// BB8's delta / (1 - delta), and its eta = 1 - (1 - delta)^theta.
#define DELTA_ODDS 11
#define ETA 12
#define INVERSE_ETA 13
#define ETA_COMPLEMENT 14
#define ETA_LOG_ODDS 15

// Tawn's psi for each argument, and 1 - psi.
#define PSI 7
#define PSI_COMPLEMENT 9

// TLL's points along an axis, and the greatest power of two below its cells.
#define GRID_SIZE 3
#define GRID_JUMP 4
// The points, the cells' widths, and the tables of tll.cl.
#define GRID_POINTS 11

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

// A task for one pair copula, whose constants start at `base`.
typedef struct {
  u32 family;
  u32 task;
  u32 base;
  u32 unused;
} PairOp;
