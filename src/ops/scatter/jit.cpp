#include <algorithm>

#include "backends/jit/batch.hpp"
#include "isokern/math.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/scatter/digits.hpp"
#include "ops/scatter/kernels.hpp"
#include "ops/scatter/tuning.hpp"
#include "parallel/pipeline.hpp"

// Fused functions make the digits, for a part of the values at a time.
namespace isokern::detail::scatter {
namespace {

TracedList places_in_plane(std::span<const Traced> given) {
  const Traced cell = given[0].astype(DType::int64).expand_dims(1) - given[1];
  return {where(cell >= 0 && cell < given[2], cell * given[3] + arange(given[3]), -1)};
}

void write_digits(const Array& values, const FixedPoint& format, int plane, const Array& digits) {
  if (!is_float(values.dtype())) return map_elements(digits, values);
  if (plane >= format.digits)
    return run_inner([](std::span<const Traced> x) { return TracedList{special_of(x[0], x[1])}; },
                     {values, plane > format.digits}, {digits});
  run_inner([](std::span<const Traced> x) { return TracedList{digit_of(x[0], x[1], x[2])}; },
            {values, format.lowest + plane * format.digit_bits, format.digit_bits}, {digits});
}

void add_by_jit(const Contributions& given, const FixedPoint& format, int64_t first_cell,
                const Array& planes) {
  const Device& device = given.device;
  const int64_t width = given.width();
  const int64_t most =
      items_within(std::min(tuning::scatter::kDigitsAtOnce, chunk_bytes(device, true) / 8), width);
  const Array values =
      given.has_values ? given.values : Array::from<int32_t>({1}).to(device).broadcast_to({given.rows(), 1});
  for (int64_t first = 0; first < given.rows(); first += most) {
    const int64_t end = std::min(first + most, given.rows());
    const Array places = Array::empty({end - first, width}, DType::uint32, device);
    const Array digits = Array::empty(places.shape(), DType::int64, device);
    run_inner(places_in_plane, {given.index.slice(first, end), first_cell, planes.shape()[1], width},
              {places});
    for (int plane = 0; plane < format.planes(); ++plane) {
      write_digits(values.slice(first, end), format, plane, digits);
      jit::Batch batch(device);
      const int64_t threads = batch.group_threads();
      batch.add({"ops/scatter/scatter.cl",
                 "add_digits",
                 {{"THREADS", threads}, {"RUN", tuning::scatter::kDigitsPerThread}}},
                ceil_div(places.size(), threads * tuning::scatter::kDigitsPerThread),
                {{"places", places.raw_data()},
                 {"digits", digits.raw_data()},
                 {"plane", planes.slice(plane, plane + 1).raw_data()},
                 {"count", places.size()}});
      batch.submit();
    }
  }
}

}  // namespace

ScatterKernels ScatterKernels::jit() { return {add_by_jit}; }

}  // namespace isokern::detail::scatter
