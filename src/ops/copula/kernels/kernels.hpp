#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "backends/dispatch.hpp"
#include "isokern/dtype.hpp"
#include "ops/copula/families/constants.hpp"
#include "ops/copula/tuning.hpp"

namespace isokern::detail {

/// The least probability and the least distance from 1, both exact in the working precision.
struct Clip {
  double least;
  double least_complement;
};

/// Arrays of `count` numbers on the device. An output that the task leaves out is null.
struct PairJob {
  DType dtype = DType::float64;
  dialect::PairOp op{};
  Clip clip{};
  void* constants = nullptr;
  int64_t count = 0;
  void* first = nullptr;
  void* second = nullptr;
  void* log_pdf = nullptr;  ///< Or the distribution function.
  void* hfunc1 = nullptr;
  void* hfunc2 = nullptr;
};

/// One pair copula on contiguous float64 columns in the device's memory. Its task asks for one result.
struct BatchItem {
  dialect::PairOp op{};
  int64_t count = 0;
  const double* first = nullptr;
  const double* second = nullptr;
  /// In a discrete batch. That of a continuous variable is the variable itself.
  const double* first_left = nullptr;
  const double* second_left = nullptr;
  const double* weights = nullptr;
  double* result = nullptr;
  double* result_left = nullptr;  ///< Of an h-function in a discrete batch.
};

/// A GPU reads the `words` of batch.cl in place of the items.
struct BatchJob {
  std::span<const BatchItem> items;
  bool is_discrete = false;
  Clip clip{};
  const double* constants = nullptr;
  int64_t padded_rows = 0;
  const dialect::Quad* words = nullptr;
  const double* firsts = nullptr;
  const double* seconds = nullptr;
  double* outputs = nullptr;

  bool is_basic() const {
    return !is_discrete &&
           std::ranges::all_of(items, [](const BatchItem& item) { return item.op.family <= JOE_FAMILY; });
  }
};

/// One pair copula of a vine, and the slots of its arguments and h-functions.
struct alignas(dialect::Quad) VineStep {
  dialect::PairOp op;
  uint32_t first, second, hfunc1, hfunc2;
};

/// Rows of float64 on the device. The program finds a row's variables in the first slots.
struct VineJob {
  Clip clip;
  double* constants;
  dialect::Quad* steps;  ///< Two for each VineStep.
  uint32_t* results;     ///< The slot of each variable at the end, or null for the log density.
  int64_t step_count;
  int64_t slots;
  int64_t variables;
  int64_t rows;
  double* source;
  double* destination;  ///< It may be the source.
  bool is_basic;        ///< Whether no family comes after Joe's, and no variable is discrete.
  /// Null unless the vine is discrete: see discrete_vine_rows. `slots` then counts both numbers of each.
  uint32_t* left_columns;
  int64_t source_width;

  /// The rows that a GPU works on at once, each in slots of its own.
  int64_t lanes(int64_t most_bytes) const {
    const int64_t fitting = std::min<int64_t>(most_bytes, tuning::kMostSlotBytes) / (slots * 8);
    return std::clamp<int64_t>(fitting, 1, std::min<int64_t>(rows, tuning::kMostLanes));
  }
};

/// No job has 2^31 numbers in one array.
struct CopulaKernels {
  void (*pair)(const Device& device, const PairJob& job);
  /// All three outputs of a Gaussian copula, whose constants are on the host.
  void (*gaussian)(const Device& device, const PairJob& job, std::span<const double> constants);
  void (*batch)(const Device& device, const BatchJob& job);
  void (*vine)(const Device& device, const VineJob& job);

  static CopulaKernels cpu();
  static CopulaKernels cuda();
  static CopulaKernels jit();
};

inline constexpr int64_t kMostJobNumbers = int64_t{1} << 30;

}  // namespace isokern::detail
