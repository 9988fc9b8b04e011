#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/cost.hpp"
#include "isokern/array.hpp"
#include "isokern/dsp/convolve.hpp"
#include "ops/dsp/frames.hpp"
#include "ops/output.hpp"

// What the fronts of the signal operations share: dtypes, and turning any axis into rows.
namespace isokern::detail {

/// float64 for integers, float32 for halves, else the dtype itself.
DType signal_dtype(DType dtype);

/// Complex if either is, and in float32 only if both are.
DType common_dtype(DType a, DType b);

/// The device that works on `input` in the precision of `dtype`.
Device signal_device(const std::optional<Device>& requested, const Array& input, DType dtype,
                     const Work& work = {});

/// The array itself if it has the precision of `dtype`, else a copy that has.
Array in_precision(const Array& array, DType dtype);

/// A contiguous matrix with a row for each line along the last axis, in the precision of `dtype`.
Array rows_of(const Array& array, DType dtype);

/// All of such a matrix, or of a vector.
inline Rows whole_rows(const Array& rows) { return {rows.raw_data(), rows.dtype(), rows.shape().back()}; }

/// Of a matrix with a row for each signal or one for all: the rows of the signals from `first` on, and the
/// elements from one to the next.
inline Rows rows_from(const Array& rows, int64_t first) {
  return whole_rows(rows.shape()[0] > 1 ? rows.slice(first, first + 1) : rows);
}
inline int64_t pitch_of(const Array& rows) { return rows.shape()[0] > 1 ? rows.shape()[1] : 0; }

/// A host vector of float64 in the precision of `dtype`.
Array rounded_to(const Array& values, DType dtype);

/// The sum of host numbers, nearly as if it were rounded once.
double compensated_sum(std::span<const double> terms);

/// A contiguous array that is filled as rows along one of its axes.
class RowOutput {
 public:
  RowOutput(const Array& target, int axis);

  const Array& rows() const { return rows_; }
  void finish() const;

 private:
  Array along_last_;
  Array rows_;
};

}  // namespace isokern::detail
