#include <algorithm>

#include "core/dtypes.hpp"
#include "isokern/math.hpp"
#include "isokern/sorting.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/scatter/accumulate.hpp"
#include "ops/scatter/digits.hpp"
#include "ops/scatter/tuning.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail::scatter {
namespace {

constexpr int kMostSortedDigits = 4;

/// It takes the dtype, the lowest place, the digits' bits, the values, the order of their rows, and each
/// cell's end in that order and its count.
template <size_t kDigits, bool kIsModeratePair = false>
TracedList sums_of_buckets(std::span<const Traced> given) {
  const Traced& values = given[3];
  const Traced end = given[5].expand_dims(1);
  const Traced column = arange(values.extent(1));
  const auto add_row = [&](const Traced& place, std::array<Traced, kDigits> planes) {
    const Traced value = values.at_clamped({given[4].at_clamped({place}), column});
    for (size_t k = 0; k < kDigits; ++k) planes[k] += digit_of(value, given[1] + k * given[2], given[2]);
    return planes;
  };
  std::array<Traced, kDigits> planes;
  planes.fill(Traced(0).astype(DType::int64));
  planes = fori_loop(end - given[6].expand_dims(1), end, add_row, planes);
  return {kIsModeratePair ? rounded_pair(planes, given[1], given[2])
                          : rounded_sum(planes, given[1], given[2], given[0].dtype())};
}

}  // namespace

bool sum_rows_on_gpu(const Contributions& given, const Array& sums) {
  const Device& device = given.device;
  if (!given.has_floats() || given.places().has_specials || given.rows() == 0 ||
      given.width() < tuning::scatter::kLeastSortedWidth ||
      std::max(given.values.size(), sums.size()) < tuning::scatter::kLeastSortedValues ||
      given.values.size_bytes() > chunk_bytes(device, true) ||
      given.rows() > given.size * tuning::scatter::kMostRowsInBucket || given.rows() > INT32_MAX)
    return false;
  Contributions ones = given;
  ones.has_values = false;
  const Array counts = Array::empty({given.size}, DType::int64, device);
  sum_cells(ones, counts);
  const Array ends = scan(counts, {.device = device});
  const Array order = argsort(given.index, {.device = device});
  const auto fullest = max(counts, {.device = device}).item<int64_t>();
  const FixedPoint format = given.format_for(fullest);
  if (fullest > tuning::scatter::kMostRowsInBucket || format.digits > kMostSortedDigits) return false;
  constexpr InnerFunction kSums[kMostSortedDigits] = {sums_of_buckets<1>, sums_of_buckets<2>,
                                                      sums_of_buckets<3>, sums_of_buckets<4>};
  run_inner(is_moderate_pair(format, sums.dtype()) ? sums_of_buckets<2, true> : kSums[format.digits - 1],
            {rounding_to(sums.dtype()), format.lowest, format.digit_bits, given.values, order, ends, counts},
            {sums});
  return true;
}

}  // namespace isokern::detail::scatter
