#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "backends/dispatch.hpp"
#include "isokern/array.hpp"
#include "isokern/copula/ranks.hpp"
#include "math/dialect.hpp"

namespace isokern::detail {

namespace dialect {
#include "ops/copula/ranks/kinds.cl"
}

using ColumnPair = std::pair<uint32_t, uint32_t>;

/// Of the pairs of rows in two columns x and y.
struct PairCounts {
  bool has_nan = false;
  int64_t tied_in_x = 0;
  int64_t tied_in_y = 0;
  int64_t tied_in_both = 0;
  int64_t discordant = 0;
};

/// One launch of steps.cl, which says what each kind does with these.
struct RankStep {
  dialect::StepShape shape{};
  double* sorted = nullptr;
  double* destination = nullptr;
  uint32_t* order = nullptr;
  uint32_t* next_order = nullptr;
  uint32_t* flags = nullptr;
  uint32_t* highs = nullptr;
  uint32_t* counts = nullptr;
};

/// `columns` are the rows of a contiguous float64 matrix in the device's memory, and it is not empty.
struct RankKernels {
  /// Gives a new matrix of that shape.
  Array (*pseudo_obs)(const Device& device, const Array& columns, copula::Ties ties);
  /// Takes int64 or uint64 instead, and gives for each number how many in its column are less.
  Array (*ordinals)(const Device& device, const Array& columns);
  std::vector<PairCounts> (*count)(const Device& device, const Array& columns,
                                   std::span<const ColumnPair> pairs);
  void (*step)(const Device& device, const RankStep& step);

  static RankKernels cpu();
  static RankKernels cuda();
  static RankKernels jit();
};

/// The step of the CPU and CUDA.
void step_in_loop(const Device& device, const RankStep& step);

/// A GPU's kernels, which are made of sorts and steps.
RankKernels gpu_ranks_with(void (*step)(const Device& device, const RankStep& step));

/// Kendall's tau-b of each pair.
std::vector<double> taus_of(const Device& device, const Array& columns, std::span<const ColumnPair> pairs);

}  // namespace isokern::detail
