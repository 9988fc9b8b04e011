#pragma once

#include "ops/scatter/contributions.hpp"

namespace isokern::detail::scatter {

ArraySpec segment_sum_spec(const ArraySpec& values, const ArraySpec& offsets, std::optional<DType> dtype);

/// That of the first array on a GPU, else `cpu`.
Device home_of(const Array& first, const std::optional<Array>& second);

/// The least and the greatest element of a histogram's input, unless it has none.
using Extremes = std::optional<std::pair<double, double>>;
Extremes extremes_of(const Device& device, const Array& input);

/// The bins of a histogram, whose options have been checked.
class Bins {
 public:
  /// `find_extremes` is called if the options do not settle the edges.
  Bins(const Array& input, const HistogramOptions& options,
       FunctionRef<Extremes(const Device&)> find_extremes);

  const Device& device() const { return device_; }
  /// On the host.
  const Array& edges() const { return edges_; }
  int64_t count() const { return edges_.size() - 1; }
  /// Of the counts, or of the weights' sums.
  DType sums_dtype() const { return sums_dtype_; }

  /// They go to one more cell than there are bins. The last gets what lies outside.
  Contributions contributions(const Array& input, const std::optional<Array>& weights) const;
  /// From the sums of those cells.
  Histogram finished(const Array& sums, const HistogramOptions& options, const Device& home) const;

 private:
  Device device_;
  DType sums_dtype_;
  Array edges_;
  bool are_equal_ = false;
};

}  // namespace isokern::detail::scatter
