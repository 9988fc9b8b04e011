// All of the copulas' mathematics, each file after those that it needs. With BASIC_FAMILIES a GPU's kernel
// stops at Joe's family, and so needs fewer registers and compiles sooner.
// clang-format off
#include "math/approximations.cl"
#include "math/elementary.cl"
#include "math/probability.cl"
#include "math/tails.cl"
#include "ops/copula/families/values.cl"
#include "ops/copula/families/student_excess.cl"
#include "ops/copula/families/elliptical.cl"
#include "ops/copula/families/archimedean.cl"
#ifndef BASIC_FAMILIES
#include "ops/copula/families/bb.cl"
#include "ops/copula/families/tawn.cl"
#include "ops/copula/families/tll.cl"
#endif
#include "ops/copula/families/evaluate.cl"
#ifndef BASIC_FAMILIES
#include "ops/copula/families/cdf.cl"
#include "ops/copula/families/discrete.cl"
#endif
// clang-format on
