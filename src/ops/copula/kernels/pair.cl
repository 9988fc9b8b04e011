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
PARAMETER(PairOp, pair_op);
// A Correlation, which would cost the Gaussian batch an upload as constants.
PARAMETER(real, rho_anchor);
PARAMETER(real, rho_gap);
PARAMETER(real, rho_inverse_spread);
PARAMETER(real, rho_log_scale);

PORTABLE void any_pair() {
  const u32 row = group_index * THREADS + thread_index;
  if (row >= count) return;
  const PairValues values = pair_values(pair_op, firsts[row], seconds[row]);
  if (asks(pair_op.task, GIVE_LOG_PDF)) log_pdfs[row] = values.log_pdf;
  if (asks(pair_op.task, GIVE_HFUNC1 | GIVE_SCORES)) hfunc1s[row] = values.hfunc1;
  if (asks(pair_op.task, GIVE_HFUNC2 | GIVE_SCORES)) hfunc2s[row] = values.hfunc2;
}

#ifndef BASIC_FAMILIES
PORTABLE void any_cdf() {
  const u32 row = group_index * THREADS + thread_index;
  if (row < count) log_pdfs[row] = pair_cdf(pair_op, firsts[row], seconds[row]);
}
#endif

PORTABLE void gaussian_pair() {
  const u32 row = group_index * THREADS + thread_index;
  if (row >= count) return;
  Correlation correlation;
  correlation.anchor = rho_anchor;
  correlation.gap = rho_gap;
  correlation.inverse_spread = rho_inverse_spread;
  correlation.log_scale = rho_log_scale;
  const PairValues values = gaussian_values(correlation, firsts[row], seconds[row]);
  log_pdfs[row] = values.log_pdf;
  hfunc1s[row] = values.hfunc1;
  hfunc2s[row] = values.hfunc2;
}
