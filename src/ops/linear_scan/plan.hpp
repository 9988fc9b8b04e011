#pragma once

#include "isokern/linear_scan.hpp"
#include "ops/output.hpp"

namespace isokern::detail {

struct LinearScanPlan {
  ArraySpec result;
  int axis;

  LinearScanPlan(const ArraySpec& a, const ArraySpec& b, const LinearScanOptions& options);
  void run(const Array& a, const Array& b, const LinearScanOptions& options, const Array& output) const;
};

}  // namespace isokern::detail
