#pragma once

#include <cstdint>

#include "backends/dispatch.hpp"
#include "ops/dsp/framing.hpp"

// A convolution through FFTs reads NaNs and infinities as zeros, and marks where they were. This kernel then
// adds their terms to the outputs that they are part of, which gives what the direct method has there.
namespace isokern::detail {

namespace dialect {
#include "ops/dsp/nonfinite/terms_shape.cl"
}

struct NonfiniteJob {
  int64_t rows;
  Rows signal;
  Marking signal_marking;
  Rows taps;
  int64_t tap_pitch;  ///< From one row's to the next's, in taps.
  Marking tap_marking;
  Rows out;
  /// For a stream that does not keep its samples: a ring for each row, zero at first, in which terms wait
  /// for their outputs. The signal's marks must then start as zeros too, and be kept.
  Rows waiting{};
  /// With a ring, the outputs that are due. It must hold these and all that their samples are part of.
  int64_t first_due = 0;
  int64_t due = 0;

  dialect::NonfiniteOperand of_samples() const { return operand(signal, signal.length, signal_marking); }
  dialect::NonfiniteOperand of_taps() const { return operand(taps, tap_pitch, tap_marking); }
  void* sums() const { return due > 0 ? waiting.data : out.data; }
  void* destination() const {
    return due > 0 ? static_cast<char*>(out.data) + (first_due - out.first) * itemsize(out.dtype) : nullptr;
  }

  dialect::NonfiniteShape shape(int64_t run) const {
    const bool waits = due > 0;
    return {word(rows),
            word(waits ? due + taps.length - 1 : out.length),
            word(run),
            word((waits ? first_due : out.first) - signal.first),
            word(out.parts()),
            word(waits ? first_due % waiting.length : 0),
            word(waits ? waiting.length : out.length),
            word(due),
            word(out.length * out.parts()),
            0,
            0,
            0};
  }

 private:
  static uint32_t word(int64_t value) { return static_cast<uint32_t>(value); }

  static dialect::NonfiniteOperand operand(const Rows& rows, int64_t pitch, const Marking& marking) {
    return {word(rows.length),
            word(rows.parts()),
            word(pitch * rows.parts()),
            marking.mark,
            marking.mask,
            word(marking.pitch),
            0,
            0};
  }
};

inline int64_t runs_of(const dialect::NonfiniteShape& shape) {
  return shape.rows * ceil_div(shape.span, shape.run);
}

struct NonfiniteKernels {
  void (*add_terms)(const Device& device, const NonfiniteJob& job);

  static NonfiniteKernels cpu();
  static NonfiniteKernels cuda();
  static NonfiniteKernels jit();
};

inline void add_nonfinite_terms(const Device& device, const NonfiniteJob& job) {
  kernels_for<NonfiniteKernels>(device).add_terms(device, job);
}

}  // namespace isokern::detail
