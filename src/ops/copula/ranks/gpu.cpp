#include <algorithm>
#include <bit>

#include "isokern/detail/math/arithmetic.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/reduce.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/copula/ranks/kernels.hpp"
#include "ops/copula/tuning.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/order/lines.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

/// Calls `work(first, end)` for as many lines at a time as keep a GPU busy.
template <class Work>
void for_each_batch(const Device& device, int64_t count, int64_t length, const Work& work) {
  const int64_t most = std::max<int64_t>(
      std::min<int64_t>(chunk_bytes(device, true) / 8, tuning::kRanksPerLaunch) / length, 1);
  for (int64_t first = 0; first < count; first += most) {
    InterruptScope::poll();
    work(first, std::min(first + most, count));
  }
}

dialect::StepShape step_over(const Array& lines, uint32_t kind, int64_t width = 0) {
  const auto word = [](int64_t value) { return static_cast<uint32_t>(value); };
  return {kind, word(lines.size()), word(lines.shape()[1]), word(width)};
}

Array ranks_on_gpu(const Device& device, const Array& columns, copula::Ties ties) {
  Array ranks = Array::empty(columns.shape(), DType::float64, device);
  for_each_batch(device, columns.shape()[0], columns.shape()[1], [&](int64_t first, int64_t end) {
    const Array part = columns.slice(first, end);
    const Array sorted = Array::empty(part.shape(), DType::float64, device);
    const Array rows = Array::empty(part.shape(), DType::int64, device);
    order::sort_lines(device, part, {sorted, rows});
    kernels_for<RankKernels>(device).step(
        device, {.shape = step_over(part, ties == copula::Ties::first ? PUT_FIRST_RANKS : PUT_AVERAGE_RANKS),
                 .sorted = sorted.data<double>(),
                 .destination = ranks.slice(first, end).data<double>(),
                 .order = static_cast<uint32_t*>(rows.raw_data())});
  });
  return ranks;
}

template <DType kResult>
Array ordinals_as(const Device& device, const Array& columns) {
  Array below = Array::empty(columns.shape(), kResult, device);
  for_each_batch(device, columns.shape()[0], columns.shape()[1], [&](int64_t first, int64_t end) {
    const Array part = columns.slice(first, end);
    order::search_lines(order::sorted_lines(device, part), part, Side::left, below.slice(first, end));
  });
  return below;
}

/// Counts for each item of some permutations, whose totals are the pairs that are out of order. They are
/// split as in the CPU's inversions_of(). Only the low words of their int64 count, and they are spoiled.
void count_inversions(const Device& device, Array permutation, const Array& counts) {
  const auto like_lines = [&](DType dtype) { return Array::empty(counts.shape(), dtype, device); };
  Array next = like_lines(DType::uint32);
  const Array flags = like_lines(DType::uint32);
  const Array highs = like_lines(DType::uint32);
  const auto step = [&](uint32_t kind, int64_t width) {
    kernels_for<RankKernels>(device).step(device, {.shape = step_over(counts, kind, width),
                                                   .order = static_cast<uint32_t*>(permutation.raw_data()),
                                                   .next_order = static_cast<uint32_t*>(next.raw_data()),
                                                   .flags = flags.data<uint32_t>(),
                                                   .highs = highs.data<uint32_t>(),
                                                   .counts = counts.data<uint32_t>()});
    std::swap(permutation, next);
  };
  auto width = static_cast<int64_t>(std::bit_ceil<uint64_t>(counts.shape()[1]));
  const int64_t compared = std::clamp(tuning::kCheapComparisons / counts.size(), tuning::kLeastComparedBlock,
                                      tuning::kMostComparedBlock);
  step(TAKE_ORDER, width);
  for (; width > compared; width /= 2) {
    scan(flags.reshape({flags.size()}),
         {.exclusive = true, .device = device, .out = highs.reshape({highs.size()})});
    step(SPLIT_BY_BIT, width / 2);
  }
  step(COUNT_IN_BLOCKS, width);
}

/// Of each column: the pairs of rows that are not tied, since one is below the other, and the NaNs.
TracedList column_totals(std::span<const Traced> given) {
  return {sum(given[0].astype(DType::int64), {.axis = 1}),
          sum(isokern::isnan(given[1]).astype(DType::int64), {.axis = 1})};
}

/// For each pair of columns and each row, the first column's number above the second's.
TracedList joined_ordinals(std::span<const Traced> given) {
  const auto chosen = [&](int side) {
    return given[0]
        .at_clamped({given[1].slice(side, side + 1, 1), arange(given[0].extent(1))})
        .astype(DType::int64);
  };
  return {chosen(0) << 32 | chosen(1)};
}

/// Adds what takes both columns to the counts of some pairs. `below` has the columns' ordinals.
void count_jointly(const Device& device, const Array& below, std::span<const ColumnPair> pairs,
                   std::span<PairCounts> counts) {
  const int64_t lines = std::ssize(pairs);
  const int64_t rows = below.shape()[1];
  std::vector<uint32_t> chosen;
  for (const auto& [x, y] : pairs) chosen.insert(chosen.end(), {x, y});
  Array joined = Array::empty({lines, rows}, DType::int64, device);
  run_inner(joined_ordinals, {below, Array::from(chosen).reshape({lines, 2})}, {joined});
  joined = order::sorted_lines(device, joined);

  // Without ties the second ordinals are a permutation already. With them, their argsort has as many
  // inversions.
  const bool has_ties =
      std::ranges::any_of(counts, [](const PairCounts& each) { return each.tied_in_y > 0; });
  const Array terms = Array::empty({has_ties ? 2 * lines : lines, rows}, DType::uint32, device);
  if (has_ties) {
    order::search_lines(joined, joined, Side::left, terms.slice(lines, 2 * lines));
    order::sort_lines(device, cast(joined, DType::int32), {.indices = joined});
  }
  count_inversions(device, joined, terms.slice(0, lines));
  const auto totals = sum(terms, {.axis = 1, .dtype = DType::int64, .device = device}).to_vector<int64_t>();
  for (int64_t k = 0; k < lines; ++k) {
    counts[k].discordant = totals[k];
    if (has_ties) counts[k].tied_in_both = rows * (rows - 1) / 2 - totals[lines + k];
  }
}

std::vector<PairCounts> counts_on_gpu(const Device& device, const Array& columns,
                                      std::span<const ColumnPair> pairs) {
  const int64_t width = columns.shape()[0];
  const int64_t rows = columns.shape()[1];
  const Array below = ordinals_as<DType::int32>(device, columns);
  const Array totals = Array::empty({2 * width}, DType::int64, device);
  run_inner(column_totals, {below, columns}, {totals.slice(0, width), totals.slice(width, 2 * width)});
  const std::vector<int64_t> known = totals.to_vector<int64_t>();
  const auto tied = [&](int64_t column) { return rows * (rows - 1) / 2 - known[column]; };

  std::vector<PairCounts> counts;
  for (const auto& [x, y] : pairs)
    counts.push_back({known[width + x] + known[width + y] > 0, tied(x), tied(y)});
  for_each_batch(device, std::ssize(pairs), rows, [&](int64_t first, int64_t end) {
    count_jointly(device, below, pairs.subspan(first, end - first),
                  std::span(counts).subspan(first, end - first));
  });
  return counts;
}

}  // namespace

RankKernels gpu_ranks_with(void (*step)(const Device& device, const RankStep& step)) {
  return {ranks_on_gpu, ordinals_as<DType::float64>, counts_on_gpu, step};
}

}  // namespace isokern::detail
