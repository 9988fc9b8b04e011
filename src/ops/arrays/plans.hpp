#pragma once

#include "isokern/reduce.hpp"
#include "ops/arrays/arithmetic.hpp"
#include "ops/output.hpp"

// Each `run` takes the options that its plan was made from.
namespace isokern::detail {

struct ScanPlan {
  Arithmetic arithmetic;
  int axis;
  ArraySpec result;

  ScanPlan(const ArraySpec& input, const ScanOptions& options);
  void run(const Array& input, const ScanOptions& options, const Array& output) const;
};

struct ReducePlan {
  Arithmetic arithmetic;
  Shape axes;  ///< Ascending.
  int64_t length = 1;
  ArraySpec result;

  ReducePlan(const ArraySpec& input, Op op, const ReduceOptions& options);
  void run(const Array& input, const ReduceOptions& options, const Array& output) const;
};

}  // namespace isokern::detail
