#pragma once

#include <cstdint>

#include "backends/dispatch.hpp"
#include "ops/dsp/framing.hpp"

namespace isokern::detail {

namespace dialect {
#include "ops/dsp/sweep/kinds.cl"
}

/// The steps around transforms, in which every output has a formula of its own.
enum class SweepKind : uint8_t {
  reverse = REVERSE,          ///< And conjugate.
  overlap_add = OVERLAP_ADD,  ///< Of `terms` frames of `span` numbers, which start `from.hop` apart.
  mix = MIX,                  ///< Sums a line and those before it in a ring, times `terms` spectra.
  add_rounded = ADD_ROUNDED,  ///< `outer` round(`inner` x), added to what is there unless `terms` is 0.
};

struct Sweep {
  SweepKind kind;
  DType dtype;  ///< Gives the precision.
  int64_t lines;
  int64_t width;  ///< The outputs of a line.
  Frames from;
  Frames to;
  const void* weights = nullptr;
  int64_t terms = 0;
  int64_t span = 0;  ///< For `mix`, from one row's spectra to the next's.
  double inner = 1;
  double outer = 1;

  dialect::SweepShape shape() const {
    const auto word = [](int64_t value) { return static_cast<uint32_t>(value); };
    return {static_cast<uint32_t>(kind), word(width), word(terms), word(span)};
  }
};

struct SweepKernels {
  void (*sweep)(const Device& device, const Sweep& sweep);

  static SweepKernels cpu();
  static SweepKernels cuda();
  static SweepKernels jit();
};

inline void run_sweep(const Device& device, const Sweep& sweep) {
  kernels_for<SweepKernels>(device).sweep(device, sweep);
}

}  // namespace isokern::detail
