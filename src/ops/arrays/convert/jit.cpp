#include <algorithm>
#include <cstring>
#include <limits>

#include "backends/jit/batch.hpp"
#include "core/dtypes.hpp"
#include "ops/arrays/convert/kernels.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

uint64_t greatest_bits(DType dtype) {
  return visit_dtype(dtype, []<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const T greatest = Limits::has_infinity ? Limits::infinity() : Limits::max();
    uint64_t bits = 0;
    std::memcpy(&bits, &greatest, sizeof(T));
    return bits;
  });
}

void convert_elements(Conversion conversion, const Array& to, const Array& from) {
  const int64_t from_bytes = itemsize(from.dtype());
  const int64_t per_output = std::max<int64_t>(4 / itemsize(to.dtype()), 1);

  jit::Batch batch(from.device());
  const int64_t threads = batch.group_threads();
  const jit::KernelName kernel{"ops/arrays/convert/convert.cl",
                               "convert",
                               {{"THREADS", threads},
                                {"FROM8", from_bytes == 1},
                                {"FROM16", from_bytes == 2},
                                {"FROM32", from_bytes == 4},
                                {"FROM64", from_bytes == 8},
                                {"TO64", itemsize(to.dtype()) == 8},
                                {"PER_OUTPUT", per_output},
                                {"WIDEN", conversion == Conversion::widen},
                                {"WIDEN_FLOATS", conversion == Conversion::widen && is_float(from.dtype())},
                                {"NARROW", conversion == Conversion::narrow},
                                {"CASTS", conversion == Conversion::wrap || conversion == Conversion::clamp},
                                {"TO_FLOATS", to.dtype() == DType::float32},
                                {"HALVES", conversion == Conversion::half},
                                {"BFLOAT", to.dtype() == DType::bfloat16 || from.dtype() == DType::bfloat16},
                                {"NONZERO", conversion == Conversion::nonzero},
                                {"POSITIVE", conversion == Conversion::positive}}};
  const CastRange range(conversion, to.dtype(), from.dtype());
  const Column columns[] = {input_column(from), output_column(to)};
  run_pipeline(from.device(), from.size(), columns, [&](const Chunk& chunk) {
    batch.add(kernel, ceil_div(chunk.count, threads * per_output),
              {{"source", chunk.columns[0]},
               {"destination", chunk.columns[1]},
               {"count", chunk.count},
               {"sign_bit", is_signed(from.dtype()) ? uint64_t{1} << (8 * from_bytes - 1) : 0},
               {"least", range.least},
               {"most", range.most},
               {"greatest", conversion == Conversion::positive ? greatest_bits(from.dtype()) : 0}});
    batch.submit();
  });
}

}  // namespace

ConvertKernels ConvertKernels::jit() { return {convert_elements}; }

}  // namespace isokern::detail
