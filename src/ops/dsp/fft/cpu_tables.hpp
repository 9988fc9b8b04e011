#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "isokern/array.hpp"
#include "ops/dsp/fft/kernels.hpp"

namespace isokern::detail {

/// The first pass runs with its lanes along the line. Its outputs then become the lanes, in which the other
/// passes transform `radix` columns side by side, and from which the bins come out in order.
struct CpuTables final : FftTables {
  /// The most lanes of any vector.
  static constexpr int64_t kWidest = 16;

  struct Pass {
    int radix;
    int64_t left;    ///< The length of the blocks that it leaves.
    int64_t stride;  ///< Between the points of a butterfly.
    Array twiddles;  ///< Those of each butterfly, together.
  };

  int radix = 0;
  int64_t column_length = 0;
  /// For each kWidest butterflies and each output: the real parts, then the imaginary ones.
  Array first_twiddles;

  std::vector<Pass> passes;
  int64_t footprint = 0;
  /// The inputs of a whole vector past the end lead to a spare place, and so does one more bin.
  std::vector<uint32_t> input_places;
  std::vector<uint32_t> bin_places;

  /// The same length with no such first pass, where the columns are whole lines; null if it is too long.
  std::shared_ptr<const CpuTables> for_lanes;
};

/// Whether these lines are quicker to take with any steps than to copy into rows.
bool suits_strides(const FftTables& tables, int64_t lines);

/// Whether a job has a line in each lane, on vectors of so many.
bool runs_in_lanes(const FftJob& job, int64_t lanes, int threads);

std::shared_ptr<const FftTables> prepare_cpu_tables(const Device& device, int64_t length, DType dtype);

}  // namespace isokern::detail
