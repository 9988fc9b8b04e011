#include "ops/dsp/fft/cpu_tables.hpp"

#include "isokern/detail/portability.hpp"
#include "ops/dsp/fft/factors.hpp"
#include "ops/dsp/fft/plan.hpp"

namespace isokern::detail {
namespace {

Array first_twiddles(int64_t length, int radix, DType dtype) {
  constexpr int64_t kWidest = CpuTables::kWidest;
  const int64_t rows = ceil_div(length / radix, kWidest) * (radix - 1);
  const Array points = conjugate_points(rows * kWidest, dtype, [&](int64_t i) {
    const int64_t row = i / kWidest;
    return point_at_fraction((row % (radix - 1) + 1) * (row / (radix - 1) * kWidest + i % kWidest), length);
  });
  return Array::wrap(points.raw_data(), {rows, 2, kWidest}, part_dtype(dtype), {}, {2 * kWidest, 1, 2})
      .contiguous();
}

}  // namespace

std::shared_ptr<const FftTables> prepare_cpu_tables(const Device& /*device*/, int64_t length, DType dtype) {
  std::vector<int> radices = radices_of(length);
  if (length > 1 && length <= CpuTables::kLongestShort) radices.insert(radices.begin(), 1);
  const auto later = std::span(radices).subspan(1);
  const Placement placement(later);
  auto tables = std::make_shared<CpuTables>();
  tables->length = length;
  tables->dtype = dtype;
  tables->radix = radices[0];
  tables->column_length = length / radices[0];
  if (radices[0] > 1) tables->first_twiddles = first_twiddles(length, radices[0], dtype);
  tables->footprint = placement.footprint() + 1;
  tables->input_places = placement.inputs();
  tables->input_places.resize(tables->column_length + CpuTables::kWidest, placement.footprint());
  tables->bin_places = placement.bins();
  tables->bytes = (length + tables->column_length) * itemsize(dtype) + 8 * tables->column_length;
  for (size_t pass = 0; pass < later.size(); ++pass) {
    const int radix = later[pass];
    const int64_t left = product_of(later.subspan(pass + 1));
    tables->passes.push_back(
        {radix, left, placement.stride(pass), conjugate_points(left * (radix - 1), dtype, [&](int64_t i) {
           return point_at_fraction((i % (radix - 1) + 1) * (i / (radix - 1)), left * radix);
         })});
  }
  return tables;
}

}  // namespace isokern::detail
