#include <fmt/format.h>

#include <bit>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "ops/order/lines.hpp"
#include "ops/order/plans.hpp"
#include "ops/order/staging.hpp"
#include "ops/order/tuning.hpp"
#include "ops/order/words.hpp"

namespace isokern {
namespace detail::order {
namespace {

TracedList least_key_of_blocks(std::span<const Traced> arguments) {
  const Keyed given(arguments);
  return {min(given.key_of(given[0]), {.axis = 2})};
}

/// The candidates are the chosen blocks, and then what follows the last whole block.
Traced index_of_candidate(const Traced& place, const Traced& blocks, const Traced& block_bits,
                          const Traced& whole) {
  const Traced slot = place >> block_bits;
  const Traced block =
      isokern::where(slot < blocks.extent(1), blocks.at_clamped({line_numbers(blocks), slot}), whole);
  return place + ((block - slot) << block_bits);
}

/// The first k of each line lie in the k blocks whose own firsts come first, so only those are sorted.
void find_first(const Device& device, const Array& lines, Direction direction, const Array& indices) {
  const int64_t count = lines.shape()[0];
  const int64_t length = lines.shape()[1];
  const int64_t k = indices.shape()[1];
  const auto matrix = [&](int64_t columns, DType dtype) {
    return Array::empty({count, columns}, dtype, device);
  };
  // As many blocks as candidates, or a few less.
  const int block_bits = std::bit_width<uint64_t>(length / k) / 2;
  if (block_bits < tuning::order::kLeastPrunedBlockBits || length < tuning::order::kShortestPrunedElements ||
      lines.size() < tuning::order::kFewestPrunedElements || is_complex(lines.dtype())) {
    const Array order = matrix(length, DType::int64);
    sort_lines(device, lines, {.indices = order}, direction);
    return copy(indices, order.slice(0, k, 1));
  }

  const int64_t block = int64_t{1} << block_bits;
  const int64_t whole = length / block;
  const Array words = words_of(lines);
  const Array firsts = matrix(whole, words.dtype());
  run_keyed(least_key_of_blocks, key_rule(lines.dtype(), direction), firsts,
            words.as_strided({count, whole, block}, {length, block, 1}));
  const Array best = matrix(k, DType::int64);
  find_first(device, firsts, Direction::ascending, best);
  // In their order in the line, for the sake of ties.
  const Array blocks = sorted_lines(device, best);

  const Array candidates = matrix(k * block + length % block, lines.dtype());
  const auto gather = [](std::span<const Traced> given) {
    return TracedList{given[0].at_clamped(
        {line_numbers(given[0]), index_of_candidate(arange(given[1]), given[2], given[3], given[4])})};
  };
  run_inner(gather, {words, candidates.shape()[1], blocks, block_bits, whole}, {words_of(candidates)});
  find_first(device, candidates, direction, best);
  const auto trace_back = [](std::span<const Traced> given) {
    return TracedList{index_of_candidate(given[0], given[1], given[2], given[3])};
  };
  run_inner(trace_back, {best, blocks, block_bits, whole}, {indices});
}

}  // namespace

TopkPlan::TopkPlan(const ArraySpec& input, int64_t k, const TopkOptions& options)
    : axis(resolve_axis("topk", options.axis, input.rank())) {
  Shape shape = input.shape;
  expect_sortable("topk", shape[axis]);
  if (k < 0 || k > shape[axis])
    throw InvalidArgument(
        fmt::format("topk: k must be from 0 to the axis's length {}, not {}", shape[axis], k));
  shape[axis] = k;
  results = {{shape, input.dtype}, {shape, DType::int64}};
}

void TopkPlan::run(const Array& input, const TopkOptions& options, std::span<const Array> outputs) const {
  // About the work of sorting k at a time.
  Work work = sort_work(input, input.shape()[axis], outputs[0].size_bytes() + outputs[1].size_bytes());
  work.core_ns = sort_work(input, outputs[0].shape()[axis], 0).core_ns;
  const Device device = choose_device(options.device, input.device(), {.work = work});
  const Direction direction = options.largest ? Direction::descending : Direction::ascending;
  for_each_group(device, input.moveaxis(axis, -1),
                 {outputs[0].moveaxis(axis, -1), outputs[1].moveaxis(axis, -1)},
                 [&](const Array& lines, std::span<const Array> firsts) {
                   find_first(device, lines, direction, firsts[1]);
                   take_along(lines, firsts[1], firsts[0]);
                 });
}

}  // namespace detail::order

Topk topk(const Array& input, int64_t k, const TopkOptions& options) {
  const detail::order::TopkPlan plan(detail::spec_of(input), k, options);
  const std::vector<Array> results =
      detail::order::fill_results("topk", options.out, plan.results, input,
                                  [&](std::span<const Array> outputs) { plan.run(input, options, outputs); });
  return {results[0], results[1]};
}

}  // namespace isokern
