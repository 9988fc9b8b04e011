#include <cmath>

#include "ops/arrays/reduce/tile_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/arrays/reduce/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "ops/arrays/reduce/columns-inl.hpp"
#include "ops/arrays/reduce/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {

TileReduceKernels tile_reduce_kernels(DType dtype, Op op, DType input_dtype) {
  TileReduceKernels kernels;
  const auto choose = [&]<class Operator>(const Operator& chosen) {
    using T = typename Operator::Element;
    kernels.bits = OperatorBits::of(chosen);
    kernels.rows = RowReduction<Operator>::run;
    kernels.columns = reduce_columns<Operator>;
    kernels.find_in_rows = find_in_rows<BitsOf<T>>;
    kernels.find_in_columns = find_in_columns<BitsOf<T>>;
    if constexpr (Nested<Operator>) kernels.staggered_columns = sum_staggered_columns<Operator>;
  };
  if (dtype == DType::complex64) {
#if HWY_TARGET != HWY_SCALAR
    choose(AddPairs{});
#endif
    return kernels;
  }
  visit_operator(dtype, op, choose);
  if (op != Op::sum || is_float(dtype) || itemsize(dtype) < 8) return kernels;
  visit_dtype(input_dtype, [&]<class From>(From) {
    if constexpr (std::is_integral_v<From> && sizeof(From) < 8) kernels.widening_rows = sum_narrow_rows<From>;
  });
  if (input_dtype == DType::boolean) kernels.widening_rows = sum_narrow_rows<uint8_t, true>;
  return kernels;
}

}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail::tiles {

HWY_EXPORT(tile_reduce_kernels);

TileReduceKernels TileReduceKernels::best(DType dtype, Op op, DType input_dtype) {
  return HWY_DYNAMIC_DISPATCH(tile_reduce_kernels)(dtype, op, input_dtype);
}

}  // namespace isokern::detail::tiles
#endif
