#include "ops/scatter/accumulate.hpp"

#include <algorithm>

#include "backends/dispatch.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/order/staging.hpp"
#include "ops/scatter/digits.hpp"
#include "ops/scatter/kernels.hpp"
#include "ops/scatter/tuning.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail::scatter {
namespace {

constexpr int64_t kMostColumns = 1 << 20;

/// It takes the dtype, the lowest place, the digits' bits, and then the planes.
template <bool kHasSpecials>
TracedList rounded_planes(std::span<const Traced> given) {
  const std::span<const Traced> planes = given.subspan(3);
  const Traced sum =
      rounded_sum(planes.first(planes.size() - (kHasSpecials ? 2 : 0)), given[1], given[2], given[0].dtype());
  return {kHasSpecials ? with_specials(sum, planes.last(2)[0], planes.back()) : sum};
}

TracedList rounded_planes_of_pair(std::span<const Traced> given) {
  return {rounded_pair(given.subspan(3), given[1], given[2])};
}

}  // namespace

Argument rounding_to(DType result) { return Number{{is_half(result) ? DType::float32 : result}}; }

void for_each_part_of_planes(const Contributions& given, const FixedPoint& format, PlanesVisitor visit) {
  const int64_t most_in_plane =
      std::min<int64_t>(chunk_bytes(given.device, true) / 8, INT32_MAX / format.planes());
  const int64_t most_columns = std::min(kMostColumns, most_in_plane);
  const int64_t item_bytes = given.has_values ? itemsize(given.values.dtype()) : 8;
  int64_t room =
      std::max(tuning::scatter::kLeastPlanesBytes,
               given.index.size_bytes() + (given.rows() + given.size) * given.width() * item_bytes);
  if (format.planes() > tuning::scatter::kMostPlanesOfKernel) room /= 8;
  if (!given.device.is_gpu())
    room = std::min(room, std::max(tuning::scatter::kLeastPlanesBytes / 2,
                                   given.size * format.planes() * 8 * tuning::scatter::kColumnsOfPass));
  for (int64_t column = 0; column < given.width(); column += most_columns) {
    Contributions part = given;
    if (given.width() > most_columns)
      part.values =
          given.values.slice(column, std::min(column + most_columns, given.width()), 1).contiguous();
    const int64_t cells =
        std::max<int64_t>(std::min(most_in_plane, room / 8 / format.planes()) / part.width(), 1);
    for (int64_t first = 0; first < given.size; first += cells) {
      InterruptScope::poll();
      const Array planes = Array::zeros({format.planes(), std::min(cells, given.size - first), part.width()},
                                        DType::int64, given.device);
      if (given.rows() > 0) kernels_for<ScatterKernels>(given.device).add(part, format, first, planes);
      visit(planes, first, column);
    }
  }
}

void round_planes(const Array& planes, const FixedPoint& format, const Array& sums) {
  std::vector<Array> each;
  each.reserve(format.planes());
  for (int plane = 0; plane < format.planes(); ++plane)
    each.push_back(planes.slice(plane, plane + 1).reshape(sums.shape()));
  if (!is_float(sums.dtype())) return map_elements(sums, each[0]);
  std::vector<Argument> arguments{rounding_to(sums.dtype()), format.lowest, format.digit_bits};
  arguments.insert(arguments.end(), each.begin(), each.end());
  const InnerFunction general = format.has_specials ? rounded_planes<true> : rounded_planes<false>;
  run_inner(is_moderate_pair(format, sums.dtype()) ? rounded_planes_of_pair : general, arguments,
            std::span(&sums, 1));
}

void sum_cells(const Contributions& given, const Array& output) {
  if (output.size() == 0) return;
  order::fill_on(given.device, output, [&](const Array& target) {
    const Array sums = target.reshape({given.size, given.width()});
    if (given.device.is_gpu() ? sum_rows_on_gpu(given, sums) : sum_rows_on_cpu(given, sums)) return;
    const FixedPoint format = given.format_for(given.rows());
    for_each_part_of_planes(given, format, [&](const Array& planes, int64_t cell, int64_t column) {
      round_planes(planes, format,
                   sums.slice(cell, cell + planes.shape()[1]).slice(column, column + planes.shape()[2], 1));
    });
  });
}

}  // namespace isokern::detail::scatter
