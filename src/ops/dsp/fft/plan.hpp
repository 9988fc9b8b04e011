#pragma once

#include <cstdint>
#include <memory>

#include "isokern/array.hpp"
#include "isokern/detail/function_ref.hpp"
#include "math/roots.hpp"
#include "ops/dsp/cache.hpp"
#include "ops/dsp/fft/kernels.hpp"

namespace isokern::detail {

/// What a device needs for the transforms of one length.
struct FftPlan final : CachedTables {
  int64_t bytes() const override;

  /// For the length itself, or for Bluestein's.
  std::shared_ptr<const FftTables> tables;

  // For Bluestein's method, else empty.
  Array chirp;
  Array conjugate_chirp;
  Array chirp_spectrum;

  /// exp(-2 pi i k / n) up to k = n / 2, in a plan for real signals of an even length n. The rest of such a
  /// plan is for n / 2.
  Array real_roots;
};

/// A cached plan. `dtype` is that of the signal.
std::shared_ptr<const FftPlan> fft_plan(const Device& device, int64_t length, DType dtype);

/// A host vector of complex numbers, each rounded once from exp(-i angle).
Array conjugate_points(int64_t count, DType dtype, FunctionRef<UnitPoint(int64_t)> point);

}  // namespace isokern::detail
