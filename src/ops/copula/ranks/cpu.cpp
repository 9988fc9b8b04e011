#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "isokern/detail/threads.hpp"
#include "ops/copula/ranks/kernels.hpp"

namespace isokern::detail {
namespace {

struct Item {
  uint64_t key;
  uint32_t row;
};

/// Grows with the number. Both zeros have one key, and all NaNs the last.
uint64_t key_of(double value) {
  if (std::isnan(value)) return UINT64_MAX;
  const auto bits = bit_cast<uint64_t>(value + 0.0);
  return bits >> 63 != 0 ? ~bits : bits | uint64_t{1} << 63;
}

uint64_t key_of(int64_t value) {
  return static_cast<uint64_t>(value) ^ uint64_t { 1 } << 63;
}
uint64_t key_of(uint64_t value) { return value; }

/// A stable radix sort from the highest bit in which keys differ. Comparisons of random data would mostly be
/// mispredicted.
void sort_items(std::span<Item> items, std::span<Item> spare) {
  if (items.size() <= 24) {
    for (size_t i = 1; i < items.size(); ++i) {
      for (size_t j = i; j > 0 && items[j].key < items[j - 1].key; --j) std::swap(items[j], items[j - 1]);
    }
    return;
  }
  const auto [low, high] = std::ranges::minmax(items, {}, &Item::key);
  if (low.key == high.key) return;
  const int bits = std::min<int>(std::bit_width(items.size()), 11);
  const int shift = std::max<int>(std::bit_width(high.key - low.key) - bits, 0);
  const auto bucket = [&, least = low.key](const Item& item) { return (item.key - least) >> shift; };
  std::vector<uint32_t> ends(bucket(high) + 1);
  for (const Item& item : items) ++ends[bucket(item)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), uint32_t{0});
  for (const Item& item : items) spare[ends[bucket(item)]++] = item;
  std::copy_n(spare.begin(), items.size(), items.begin());
  for (uint32_t begin = 0; const uint32_t end : ends) {
    if (end - begin > 1) sort_items(items.subspan(begin, end - begin), spare);
    begin = end;
  }
}

template <class T = double>
std::vector<Item> sorted_items(const Array& columns, int64_t column) {
  const auto rows = static_cast<uint32_t>(columns.shape()[1]);
  const T* values = columns.data<T>() + column * rows;
  std::vector<Item> items(rows);
  std::vector<Item> spare(rows);
  for (uint32_t row = 0; row < rows; ++row) items[row] = {key_of(values[row]), row};
  sort_items(items, spare);
  return items;
}

/// Calls `visit(begin, end)` for each run of items with one key.
template <class Visit>
void for_each_run(std::span<const Item> items, const Visit& visit) {
  for (int64_t begin = 0, end = 0; begin < std::ssize(items); begin = end) {
    while (end < std::ssize(items) && items[end].key == items[begin].key) ++end;
    visit(begin, end);
  }
}

template <class Work>
void for_each_line(const Device& device, int64_t count, const Array& columns, const Work& work) {
  for_each_task(threads_for(device, count * columns.shape()[1], 1 << 11), count, [&](int64_t line, int) {
    InterruptScope::poll();
    work(line);
  });
}

Array rank_columns(const Device& device, const Array& columns, copula::Ties ties) {
  Array result = Array::empty(columns.shape(), DType::float64);
  for_each_line(device, columns.shape()[0], columns, [&](int64_t column) {
    const std::vector<Item> items = sorted_items(columns, column);
    const int64_t numbers = std::ranges::lower_bound(items, UINT64_MAX, {}, &Item::key) - items.begin();
    double* ranks = result.data<double>() + column * std::ssize(items);
    for_each_run(items, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const double rank = ties == copula::Ties::first ? i + 1 : 0.5 * (begin + end + 1);
        ranks[items[i].row] = i < numbers ? rank / (numbers + 1) : NAN;
      }
    });
  });
  return result;
}

Array sort_columns(const Device& device, const Array& columns) {
  Array result = Array::empty(columns.shape(), DType::float64);
  for_each_line(device, columns.shape()[0], columns, [&](int64_t column) {
    const int64_t first = column * columns.shape()[1];
    std::ranges::transform(
        sorted_items(columns, column), result.data<double>() + first,
        [from = columns.data<double>() + first](const Item& item) { return from[item.row]; });
  });
  return result;
}

struct Ranking {
  std::vector<uint32_t> rows;   ///< In the order of their numbers.
  std::vector<uint32_t> below;  ///< For each row, how many numbers are less than its own.
  int64_t tied = 0;
  bool has_nan = false;
};

Ranking ranking_of(std::span<const Item> items) {
  Ranking ranking{std::vector<uint32_t>(items.size()), std::vector<uint32_t>(items.size())};
  ranking.has_nan = items.back().key == UINT64_MAX;
  for_each_run(items, [&](int64_t begin, int64_t end) {
    ranking.tied += (end - begin) * (end - begin - 1) / 2;
    for (int64_t i = begin; i < end; ++i) {
      ranking.rows[i] = items[i].row;
      ranking.below[items[i].row] = begin;
    }
  });
  return ranking;
}

Array count_below(const Device& device, const Array& columns) {
  Array result = Array::empty(columns.shape(), DType::float64);
  const auto sorted = columns.dtype() == DType::int64 ? sorted_items<int64_t> : sorted_items<uint64_t>;
  for_each_line(device, columns.shape()[0], columns, [&](int64_t column) {
    std::ranges::copy(ranking_of(sorted(columns, column)).below,
                      result.data<double>() + column * columns.shape()[1]);
  });
  return result;
}

/// The pairs of a permutation that are out of order. It is split by one bit after another from the highest,
/// as in a wavelet tree: a pair is counted at the first bit in which it differs.
int64_t inversions_of(std::vector<uint32_t> values) {
  const auto count = static_cast<uint32_t>(values.size());
  std::vector<uint32_t> next(count);
  int64_t inversions = 0;
  for (int bit = std::bit_width(count - 1) - 1; bit >= 0; --bit, values.swap(next)) {
    for (uint32_t begin = 0; begin < count; begin += 2U << bit) {
      const uint32_t end = std::min(begin + (2U << bit), count);
      uint32_t highs = 0;
      for (uint32_t i = begin; i < end; ++i) {
        const uint32_t is_high = values[i] >> bit & 1;
        const uint32_t low_place = i - highs;
        next[low_place + is_high * (begin + (1U << bit) + highs - low_place)] = values[i];
        inversions += highs & (is_high - 1);
        highs += is_high;
      }
    }
  }
  return inversions;
}

PairCounts count_pair(const Ranking& x, const Ranking& y) {
  PairCounts counts{x.has_nan || y.has_nan, x.tied, y.tied};
  const size_t rows = x.rows.size();
  std::vector<uint32_t> taken(rows);
  // The rows in the order of (x, y).
  std::vector<uint32_t> order(rows);
  for (const uint32_t row : y.rows) order[x.below[row] + taken[x.below[row]]++] = row;
  for (size_t i = 1, run = 0; x.tied > 0 && y.tied > 0 && i < rows; ++i) {
    const bool is_tied =
        x.below[order[i]] == x.below[order[i - 1]] && y.below[order[i]] == y.below[order[i - 1]];
    run = is_tied ? run + 1 : 0;
    counts.tied_in_both += run;
  }
  // Equal numbers get rising ranks, and so count as no inversion.
  std::ranges::fill(taken, 0);
  for (uint32_t& row : order) row = y.below[row] + taken[y.below[row]]++;
  counts.discordant = inversions_of(std::move(order));
  return counts;
}

std::vector<PairCounts> count_pairs(const Device& device, const Array& columns,
                                    std::span<const ColumnPair> pairs) {
  std::vector<Ranking> rankings(columns.shape()[0]);
  std::vector<uint32_t> used;
  for (const auto& [x, y] : pairs) used.insert(used.end(), {x, y});
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for_each_line(device, std::ssize(used), columns,
                [&](int64_t k) { rankings[used[k]] = ranking_of(sorted_items(columns, used[k])); });
  std::vector<PairCounts> counts(pairs.size());
  for_each_line(device, std::ssize(pairs), columns, [&](int64_t k) {
    counts[k] = count_pair(rankings[pairs[k].first], rankings[pairs[k].second]);
  });
  return counts;
}

}  // namespace

RankKernels RankKernels::cpu() {
  return {rank_columns, sort_columns, count_below, count_pairs, step_in_loop};
}

}  // namespace isokern::detail
