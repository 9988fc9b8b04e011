#pragma once

#include "ops/dsp/nonfinite/kernels.hpp"

namespace isokern::detail::dialect {

/// terms.cl as a class, for the CPU and CUDA.
template <class T>
struct NonfiniteTerms {
  ISOKERN_SCALAR_ARITHMETIC(T)

  NonfiniteTerms(const NonfiniteJob& job, int64_t run)
      : samples(static_cast<T*>(job.signal.data)),
        sample_marks(job.signal_marking.table),
        taps(static_cast<T*>(job.taps.data)),
        tap_marks(job.tap_marking.table),
        sums(static_cast<T*>(job.sums())),
        destination(static_cast<T*>(job.destination())),
        of_samples(job.of_samples()),
        of_taps(job.of_taps()),
        shape(job.shape(run)) {}

#include "ops/dsp/nonfinite/terms.cl"
};

}  // namespace isokern::detail::dialect
