#pragma once

#include <vector>

#include "isokern/array.hpp"
#include "ops/copula/kernels/kernels.hpp"

namespace isokern::detail {

/// The most float64 numbers that a launch reaches in one array.
int64_t launch_numbers(const Device& device);

/// The log density or the distribution function at some points, on the calling thread.
std::vector<double> values_on_host(const PairConstants& constants, uint32_t task, std::span<const double> u1,
                                   std::span<const double> u2);

/// Pair copulas that run in one launch.
class PairBatch {
 public:
  PairBatch(bool is_discrete, const Clip& clip) : is_discrete_(is_discrete), clip_(clip) {}

  int64_t size() const { return std::ssize(items_); }
  /// Fills in the item's `op`.
  void add(const PairConstants& constants, uint32_t task, BatchItem item);

  /// On a GPU the items' first arguments lie in one array, their second ones and weights in one, and their
  /// results in one. There each result is padded with -0 to `padded_rows`, which no item's count exceeds.
  void run(const Device& device, int64_t padded_rows, const Array& firsts, const Array& seconds,
           const Array& results) const;

 private:
  bool is_discrete_;
  Clip clip_;
  std::vector<BatchItem> items_;
  std::vector<double> constants_;
};

}  // namespace isokern::detail
