// All of the copulas' mathematics, each file after those that it needs.
// clang-format off
#include "math/approximations.cl"
#include "math/elementary.cl"
#include "math/probability.cl"
#include "math/tails.cl"
#include "ops/copula/families/outcome.cl"
#include "ops/copula/families/student_excess.cl"
#include "ops/copula/families/elliptical.cl"
#include "ops/copula/families/archimedean.cl"
#include "ops/copula/families/evaluate.cl"
// clang-format on
