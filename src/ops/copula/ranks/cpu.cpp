#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/copula/ranks/kernels.hpp"
#include "ops/copula/tasks.hpp"
#include "ops/copula/tuning.hpp"
#include "ops/order/lines.hpp"

namespace isokern::detail {
namespace {

/// A column of 64-bit numbers in order, and the row of each.
struct SortedColumn {
  DType dtype;
  std::span<const uint64_t> words;
  std::span<const int64_t> rows;

  /// How many are not NaN.
  int64_t numbers() const {
    const auto is_number = [&](uint64_t word) {
      return dtype != DType::float64 || !std::isnan(bit_cast<double>(word));
    };
    return std::ranges::partition_point(words, is_number) - words.begin();
  }

  /// Calls `visit(i, begin, end)` for each place in the order, and the run of equal numbers that it lies in.
  template <class Visit>
  void for_each_in_run(const Visit& visit) const {
    const order::KeyRule<uint64_t> rule = order::key_rule(dtype);
    int64_t begin = 0;
    int64_t end = 0;
    for_each_polled(0, std::ssize(words), [&](int64_t i) {
      if (i == end) {
        const uint64_t key = rule.key_of(words[i]);
        begin = end++;
        while (end < std::ssize(words) && rule.key_of(words[end]) == key) ++end;
      }
      visit(i, begin, end);
    });
  }
};

template <class Work>
void for_each_line(const Device& device, int64_t count, const Array& columns, const Work& work) {
  for_each_long_task(threads_for(device, count * columns.shape()[1], tuning::kRanksPerThread), count,
                     [&](int64_t line, int) { work(line); });
}

/// Each column is visited while it is in the cache. Short ones are sorted several at a time.
void for_each_sorted(const Device& device, const Array& columns,
                     FunctionRef<void(int64_t, const SortedColumn&)> visit) {
  const int64_t length = columns.shape()[1];
  const int64_t batch = ceil_div(tuning::kRanksPerThread, length);
  const int64_t batches = ceil_div(columns.shape()[0], batch);
  const int threads = threads_for(device, columns.size(), tuning::kRanksPerThread);
  const Device sorter = 2 * batches <= threads ? device : Device("serial");
  for_each_long_task(threads, batches, [&](int64_t task, int) {
    const Array part = columns.slice(task * batch, std::min((task + 1) * batch, columns.shape()[0]));
    const Array values = Array::empty(part.shape(), part.dtype());
    const Array rows = Array::empty(part.shape(), DType::int64);
    order::sort_lines(sorter, part, {values, rows});
    for (int64_t k = 0; k < part.shape()[0]; ++k) {
      visit(task * batch + k,
            {part.dtype(), std::span(static_cast<const uint64_t*>(values.raw_data()) + k * length, length),
             std::span(rows.data<int64_t>() + k * length, length)});
    }
  });
}

Array rank_columns(const Device& device, const Array& columns, copula::Ties ties) {
  Array result = Array::empty(columns.shape(), DType::float64);
  for_each_sorted(device, columns, [&](int64_t column, const SortedColumn& sorted) {
    const int64_t numbers = sorted.numbers();
    double* ranks = result.data<double>() + column * columns.shape()[1];
    sorted.for_each_in_run([&](int64_t i, int64_t begin, int64_t end) {
      const double rank = ties == copula::Ties::first ? i + 1 : 0.5 * (begin + end + 1);
      ranks[sorted.rows[i]] = i < numbers ? rank / (numbers + 1) : NAN;
    });
  });
  return result;
}

struct Ranking {
  std::vector<uint32_t> rows;   ///< In the order of their numbers.
  std::vector<uint32_t> below;  ///< For each row, how many numbers are less than its own.
  int64_t tied = 0;
  bool has_nan = false;
};

Ranking ranking_of(const SortedColumn& sorted) {
  const std::span rows = sorted.rows;
  Ranking ranking{{rows.begin(), rows.end()}, std::vector<uint32_t>(rows.size())};
  ranking.has_nan = sorted.numbers() < std::ssize(rows);
  sorted.for_each_in_run([&](int64_t i, int64_t begin, int64_t) {
    ranking.tied += i - begin;
    ranking.below[rows[i]] = begin;
  });
  return ranking;
}

Array count_below(const Device& device, const Array& columns) {
  Array result = Array::empty(columns.shape(), DType::float64);
  for_each_sorted(device, columns, [&](int64_t column, const SortedColumn& sorted) {
    std::ranges::copy(ranking_of(sorted).below, result.data<double>() + column * columns.shape()[1]);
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
    if (count > tuning::kTurnsPerPoll) InterruptScope::poll();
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
  const int64_t rows = std::ssize(x.rows);
  std::vector<uint32_t> taken(rows);
  // The rows in the order of (x, y).
  std::vector<uint32_t> order(rows);
  for_each_polled(0, rows, [&](int64_t i) {
    const uint32_t below = x.below[y.rows[i]];
    order[below + taken[below]++] = y.rows[i];
  });
  int64_t run = 0;
  for_each_polled(1, x.tied > 0 && y.tied > 0 ? rows : 0, [&](int64_t i) {
    const bool is_tied =
        x.below[order[i]] == x.below[order[i - 1]] && y.below[order[i]] == y.below[order[i - 1]];
    run = is_tied ? run + 1 : 0;
    counts.tied_in_both += run;
  });
  // Equal numbers get rising ranks, and so count as no inversion.
  std::ranges::fill(taken, 0);
  for_each_polled(0, rows, [&](int64_t i) {
    const uint32_t below = y.below[order[i]];
    order[i] = below + taken[below]++;
  });
  counts.discordant = inversions_of(std::move(order));
  return counts;
}

std::vector<PairCounts> count_pairs(const Device& device, const Array& columns,
                                    std::span<const ColumnPair> pairs) {
  std::vector<Ranking> rankings(columns.shape()[0]);
  for_each_sorted(device, columns,
                  [&](int64_t column, const SortedColumn& sorted) { rankings[column] = ranking_of(sorted); });
  std::vector<PairCounts> counts(pairs.size());
  for_each_line(device, std::ssize(pairs), columns, [&](int64_t k) {
    counts[k] = count_pair(rankings[pairs[k].first], rankings[pairs[k].second]);
  });
  return counts;
}

}  // namespace

RankKernels RankKernels::cpu() { return {rank_columns, count_below, count_pairs, step_in_loop}; }

}  // namespace isokern::detail
