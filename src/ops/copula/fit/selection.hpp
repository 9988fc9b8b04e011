#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "isokern/copula/pair.hpp"
#include "isokern/detail/function_ref.hpp"
#include "ops/copula/kernels/kernels.hpp"

namespace isokern::detail {

/// The arguments of one pair copula: contiguous float64 in the device's memory.
struct PairSample {
  double* first;
  double* second;
  int64_t rows;
  double tau;  ///< NaN if one is constant.
};

struct Selection {
  std::vector<copula::Family> families;
  std::vector<int> rotations;
  copula::Criterion criterion;
  Clip clip;
  Device device;
};

/// The best candidate for each sample. `progress` hears on the caller's thread what share is done.
std::vector<copula::Pair> select_pairs(const Selection& selection, std::span<const PairSample> samples,
                                       FunctionRef<void(double)> progress);

/// Throws InvalidArgument unless there are two rows, and all numbers lie from 0 to 1. Warns of constant
/// columns. `label` names a column.
void check_observations(const Array& columns, FunctionRef<std::string(int64_t)> label,
                        const std::function<void(const std::string&)>& on_warning);

}  // namespace isokern::detail
