#include <algorithm>
#include <bit>
#include <cmath>

#include "isokern/detail/threads.hpp"
#include "isokern/reduce.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/copula/ranks/kernels.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/order/lines.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

// Within blocks this small, each item is compared with all before it.
constexpr int64_t kComparedBlock = 64;

/// Calls `work(first, end)` for as many lines at a time as keep a GPU busy.
template <class Work>
void for_each_batch(const Device& device, int64_t count, int64_t length, const Work& work) {
  const int64_t most =
      std::max<int64_t>(std::min<int64_t>(chunk_bytes(device, true) / 8, 1 << 23) / length, 1);
  for (int64_t first = 0; first < count; first += most) {
    InterruptScope::poll();
    work(first, std::min(first + most, count));
  }
}

dialect::StepShape step_over(const Array& lines, uint32_t kind, int64_t width = 0) {
  const auto word = [](int64_t value) { return static_cast<uint32_t>(value); };
  return {kind, word(lines.size()), word(lines.shape()[1]), word(width)};
}

std::vector<int64_t> line_totals(const Device& device, const Array& counts) {
  return sum(counts, {.axis = 1, .dtype = DType::int64, .device = device}).to_vector<int64_t>();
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

Array ordinals_on_gpu(const Device& device, const Array& columns) {
  Array below = Array::empty(columns.shape(), DType::float64, device);
  for_each_batch(device, columns.shape()[0], columns.shape()[1], [&](int64_t first, int64_t end) {
    const Array part = columns.slice(first, end);
    order::search_lines(order::sorted_lines(device, part), part, Side::left, below.slice(first, end));
  });
  return below;
}

/// The pairs of each line that are out of order, which are as many as those of its argsort. That is split
/// as in the CPU's inversions_of().
std::vector<int64_t> inversions_in(const Device& device, const Array& lines) {
  const auto like_lines = [&](DType dtype) { return Array::empty(lines.shape(), dtype, device); };
  Array permutation = like_lines(DType::int64);
  order::sort_lines(device, lines, {.indices = permutation});
  Array next = like_lines(DType::uint32);
  const Array flags = like_lines(DType::uint32);
  const Array highs = like_lines(DType::uint32);
  const Array counts = like_lines(DType::uint32);
  const auto step = [&](uint32_t kind, int64_t width) {
    kernels_for<RankKernels>(device).step(device, {.shape = step_over(lines, kind, width),
                                                   .order = static_cast<uint32_t*>(permutation.raw_data()),
                                                   .next_order = static_cast<uint32_t*>(next.raw_data()),
                                                   .flags = flags.data<uint32_t>(),
                                                   .highs = highs.data<uint32_t>(),
                                                   .counts = counts.data<uint32_t>()});
    std::swap(permutation, next);
  };
  auto width = static_cast<int64_t>(std::bit_ceil<uint64_t>(lines.shape()[1]));
  step(TAKE_ORDER, width);
  for (; width > kComparedBlock; width /= 2) {
    scan(flags.reshape({flags.size()}),
         {.exclusive = true, .device = device, .out = highs.reshape({highs.size()})});
    step(SPLIT_BY_BIT, width / 2);
  }
  step(COUNT_IN_BLOCKS, width);
  return line_totals(device, counts);
}

/// For each pair of columns and each row, the first column's number above the second's.
TracedList joined_ordinals(std::span<const Traced> given) {
  const auto chosen = [&](const Traced& columns) {
    return given[0].at_clamped({columns.expand_dims(1), arange(given[0].extent(1))}).astype(DType::int64);
  };
  return {chosen(given[1]) << 32 | chosen(given[2])};
}

std::vector<PairCounts> counts_on_gpu(const Device& device, const Array& columns,
                                      std::span<const ColumnPair> pairs) {
  const int64_t rows = columns.shape()[1];
  // Pairs of rows are tied unless one is below the other.
  const int64_t all = rows * (rows - 1) / 2;
  const Array below = Array::empty(columns.shape(), DType::int32, device);
  const Array greatest = Array::empty({columns.shape()[0], 1}, DType::float64, device);
  for_each_batch(device, columns.shape()[0], rows, [&](int64_t first, int64_t end) {
    const Array sorted = order::sorted_lines(device, columns.slice(first, end));
    order::search_lines(sorted, columns.slice(first, end), Side::left, below.slice(first, end));
    copy(greatest.slice(first, end), sorted.slice(rows - 1, rows, 1));
  });
  const std::vector<int64_t> untied = line_totals(device, below);
  const std::vector<double> lasts = greatest.to_vector<double>();

  std::vector<PairCounts> counts;
  for_each_batch(device, std::ssize(pairs), rows, [&](int64_t first, int64_t end) {
    std::vector<uint32_t> xs;
    std::vector<uint32_t> ys;
    for (const auto& [x, y] : pairs.subspan(first, end - first)) {
      xs.push_back(x);
      ys.push_back(y);
    }
    Array joined = Array::empty({end - first, rows}, DType::int64, device);
    run_inner(joined_ordinals, {below, Array::from(xs), Array::from(ys)}, {joined});
    joined = order::sorted_lines(device, joined);
    const Array below_in_both = Array::empty(joined.shape(), DType::int32, device);
    order::search_lines(joined, joined, Side::left, below_in_both);
    const std::vector<int64_t> discordant = inversions_in(device, cast(joined, DType::int32));
    const std::vector<int64_t> distinct = line_totals(device, below_in_both);
    for (size_t k = 0; k < xs.size(); ++k) {
      counts.push_back({std::isnan(lasts[xs[k]]) || std::isnan(lasts[ys[k]]), all - untied[xs[k]],
                        all - untied[ys[k]], all - distinct[k], discordant[k]});
    }
  });
  return counts;
}

}  // namespace

RankKernels gpu_ranks_with(void (*step)(const Device& device, const RankStep& step)) {
  return {ranks_on_gpu, ordinals_on_gpu, counts_on_gpu, step};
}

}  // namespace isokern::detail
