#include "ops/arrays/scan/tile_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/arrays/scan/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "ops/arrays/scan/columns-inl.hpp"
#include "ops/arrays/scan/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {

template <bool Segmented, class Operator>
TileScanKernels kernels_of(const Operator& op) {
  using Rows = RowScan<Operator, Segmented>;
  return {OperatorBits::of(op), Rows::run, ColumnScan<Operator, Segmented>::run, Rows::shortest_line()};
}

TileScanKernels tile_scan_kernels(DType dtype, Op op, bool segmented) {
  TileScanKernels kernels;
  visit_operator(dtype, op, [&](const auto& chosen) {
    kernels = segmented ? kernels_of<true>(chosen) : kernels_of<false>(chosen);
  });
  return kernels;
}

}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail::tiles {

HWY_EXPORT(tile_scan_kernels);

TileScanKernels TileScanKernels::best(DType dtype, Op op, bool segmented) {
  return HWY_DYNAMIC_DISPATCH(tile_scan_kernels)(dtype, op, segmented);
}

}  // namespace isokern::detail::tiles
#endif
