#pragma once

// Precedes Highway's headers in kernels that need a fused multiply-add. SSE4 has none, so its vectors would
// be no faster than the portable target.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
