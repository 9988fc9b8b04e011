#include <fmt/format.h>

#include <algorithm>

#include "backends/dispatch.hpp"
#include "core/backend.hpp"
#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/error.hpp"
#include "isokern/math.hpp"
#include "ops/arrays/arithmetic.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/order/lines.hpp"
#include "ops/order/staging.hpp"
#include "ops/scatter/kernels.hpp"
#include "ops/scatter/plans.hpp"
#include "ops/scatter/tuning.hpp"

// The blocks of the contract's order start at each segment's first item. A level replaces the items by the
// totals of such blocks, until each segment is one block.
namespace isokern {
namespace detail::scatter {
namespace {

constexpr int64_t kSegmentBlock = 16;

/// The total of a block of the matrix `items` from each row `begin` on, as far as `end`.
Traced block_totals(const Traced& items, const Traced& begin, const Traced& end, DType working) {
  const Traced column = arange(items.extent(1));
  const Traced nothing = is_float(working) ? Traced(-0.0) : Traced(0);
  TracedList nodes;
  for (int64_t k = 0; k < kSegmentBlock; ++k)
    nodes.push_back(where(begin + k < end, items.at_clamped({begin + k, column}).astype(working), nothing));
  for (int64_t half = 1; half < kSegmentBlock; half *= 2) {
    for (int64_t left = 0; left < kSegmentBlock; left += 2 * half) nodes[left] += nodes[left + half];
  }
  return nodes[0];
}

/// It takes the working dtype, the items, the segments' bounds, those among the blocks, and each block's
/// segment.
TracedList totals_of_blocks(std::span<const Traced> given) {
  const Traced segment = given[4].expand_dims(1) - 1;
  const Traced within = arange(segment.extent(0)).expand_dims(1) - given[3].at_clamped({segment});
  return {block_totals(given[1], given[2].at_clamped({segment}) + within * kSegmentBlock,
                       given[2].at_clamped({segment + 1}), given[0].dtype())};
}

TracedList totals_of_segments(std::span<const Traced> given) {
  const Traced begin = given[2].slice(0, -1).expand_dims(1);
  const Traced end = given[2].slice(1, INT64_MAX).expand_dims(1);
  return {where(begin < end, block_totals(given[1], begin, end, given[0].dtype()), 0)};
}

Traced lengths_of(const Traced& bounds) { return bounds.slice(1, INT64_MAX) - bounds.slice(0, -1); }

/// The most items that a segment has, or may have in a replay. Throws InvalidArgument for the first segment
/// that is not within the items.
int64_t longest_segment(const Array& bounds, int64_t items) {
  const Array found = Array::empty({2}, DType::int64, bounds.device());
  const auto summarise = [](std::span<const Traced> given) {
    const Traced lengths = lengths_of(given[0]);
    const Traced is_bad = lengths < 0 || given[0].slice(0, -1) < 0 || given[0].slice(1, INT64_MAX) > given[1];
    return TracedList{min(where(is_bad, arange(lengths.size()), INT64_MAX)), max(lengths)};
  };
  run_inner(summarise, {bounds, items}, {found.as_strided({}, {}), found.as_strided({}, {}, 1)});
  if (is_capturing(bounds.device())) {
    kernels_for<ScatterKernels>(bounds.device()).assert_within(found, INT64_MAX, INT64_MAX);
    return items;
  }
  const std::vector<int64_t> results = found.to_vector<int64_t>();
  if (results[0] == INT64_MAX) return results[1];
  const std::vector<int64_t> bad = bounds.slice(results[0], results[0] + 2).to_vector<int64_t>();
  throw InvalidArgument(fmt::format(
      "segment_sum: segment {} runs from {} to {}; offsets must not fall, and lie from 0 to at most {}",
      results[0], bad[0], bad[1], items));
}

void sum_levels(const Device& device, Array items, Array bounds, int64_t longest, DType working,
                const Array& sums) {
  const int64_t segments = bounds.size() - 1;
  const Argument dtype = Number{{working}};
  for (; longest > kSegmentBlock; longest = ceil_div(longest, kSegmentBlock)) {
    const Array counts = Array::zeros({segments + 1}, DType::int64, device);
    run_inner(
        [](std::span<const Traced> x) { return TracedList{-floor_divide(-lengths_of(x[0]), kSegmentBlock)}; },
        {bounds}, {counts.slice(1, segments + 1)});
    const Array block_bounds = scan(counts, {.device = device});
    // At most so many. Those past the last segment are never read.
    const int64_t blocks = std::min(items.shape()[0], items.shape()[0] / kSegmentBlock + segments);
    const Array owners = Array::empty({1, blocks}, DType::int64, device);
    order::search_lines(block_bounds.reshape({1, segments + 1}),
                        arange(blocks, {.device = device}).reshape({1, blocks}), Side::right, owners);
    const Array totals = Array::empty({blocks, items.shape()[1]}, working, device);
    run_inner(totals_of_blocks, {dtype, items, bounds, block_bounds, owners.reshape({blocks})}, {totals});
    items = totals;
    bounds = block_bounds;
  }
  run_inner(totals_of_segments, {dtype, items, bounds}, {sums});
}

}  // namespace

ArraySpec segment_sum_spec(const ArraySpec& values, const ArraySpec& offsets, std::optional<DType> dtype) {
  expect_integers("segment_sum", "the offsets", offsets);
  if (values.rank() == 0 || offsets.rank() != 1 || offsets.shape[0] == 0)
    throw InvalidArgument(
        "segment_sum: it takes values with an axis, and a vector with the start of each segment and the end "
        "of the last");
  return scattered_spec("segment_sum", {{values.shape[0]}, DType::int64}, values, offsets.shape[0] - 1,
                        dtype);
}

}  // namespace detail::scatter

Array segment_sum(const Array& values, const Array& offsets, const ScatterOptions& options) {
  using namespace detail;
  const ArraySpec result = scatter::segment_sum_spec(spec_of(values), spec_of(offsets), options.dtype);
  const Arithmetic arithmetic =
      Arithmetic::of_parts("segment_sum", Op::sum, values.dtype(), options.dtype, {});
  const Device home = scatter::home_of(values, offsets);
  const Device device = choose_device(options.device, home, arithmetic.demand());
  Output output("segment_sum", options.out, result, home);
  output.forbid_overlap(values);
  output.forbid_overlap(offsets);
  const int64_t segments = result.shape[0];
  if (segments == 0) return std::move(output).finish();
  const Array bounds = cast(offsets.to(device), DType::int64);
  const int64_t longest = scatter::longest_segment(bounds, values.shape()[0]);
  const auto real = [](const Array& array) { return is_complex(array.dtype()) ? parts_of(array) : array; };

  order::fill_on(device, real(output.target()), [&](const Array& target) {
    const int64_t width = target.size() / segments;
    const Array sums = target.reshape({segments, width});
    const Array items = real(values).to(device).contiguous().reshape({values.shape()[0], width});
    const int64_t least = device.is_gpu() ? detail::tuning::scatter::kLoneSegmentGpuValues
                                          : detail::tuning::scatter::kLoneSegmentCpuValues;
    if (items.size() == 0) return zero_bytes(device, sums.raw_data(), sums.size_bytes());
    if (items.size() / segments < least || is_capturing(device))
      return scatter::sum_levels(device, items, bounds, longest, arithmetic.working, sums);
    const std::vector<int64_t> known = bounds.to_vector<int64_t>();
    for (int64_t k = 0; k < segments; ++k)
      sum(items.slice(known[k], known[k + 1]), {.axis = 0,
                                                .dtype = sums.dtype(),
                                                .device = device,
                                                .out = sums.slice(k, k + 1),
                                                .keepdims = true});
  });
  return std::move(output).finish();
}

}  // namespace isokern
