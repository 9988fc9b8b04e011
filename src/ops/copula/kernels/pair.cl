// Pair copulas on a GPU, with a thread for each row.
#if JIT
// clang-format off
#include "math/reals.cl"
#include "ops/copula/families/layout.cl"
#include "ops/copula/families/all.cl"
// clang-format on
#endif

BUFFER(real, firsts);
BUFFER(real, seconds);
BUFFER(real, log_pdfs);
BUFFER(real, hfunc1s);
BUFFER(real, hfunc2s);
PARAMETER(u32, count);
PARAMETER(Rule, pair_rule);
// An Ellipse, which would cost the Gaussian batch an upload as constants.
PARAMETER(real, rho_anchor);
PARAMETER(real, rho_gap);
PARAMETER(real, rho_inverse_spread);
PARAMETER(real, rho_log_scale);

PORTABLE void any_pair() {
  const u32 row = group_index * THREADS + thread_index;
  if (row >= count) return;
  const Outcome outcome = pair_outcome(pair_rule, firsts[row], seconds[row]);
  if (asks(pair_rule.task, GIVE_LOG_PDF)) log_pdfs[row] = outcome.log_pdf;
  if (asks(pair_rule.task, GIVE_HFUNC1 | GIVE_SCORES)) hfunc1s[row] = outcome.hfunc1;
  if (asks(pair_rule.task, GIVE_HFUNC2 | GIVE_SCORES)) hfunc2s[row] = outcome.hfunc2;
}

PORTABLE void gaussian_pair() {
  const u32 row = group_index * THREADS + thread_index;
  if (row >= count) return;
  Ellipse ellipse;
  ellipse.anchor = rho_anchor;
  ellipse.gap = rho_gap;
  ellipse.inverse_spread = rho_inverse_spread;
  ellipse.log_scale = rho_log_scale;
  const Outcome outcome = gaussian_outcome(ellipse, firsts[row], seconds[row]);
  log_pdfs[row] = outcome.log_pdf;
  hfunc1s[row] = outcome.hfunc1;
  hfunc2s[row] = outcome.hfunc2;
}
