#include <algorithm>
#include <bit>
#include <cmath>

#include "isokern/detail/threads.hpp"
#include "ops/copula/ranks/kernels.hpp"
#include "ops/order/lines.hpp"

namespace isokern::detail {
namespace {

/// One column of 64-bit numbers, sorted.
class SortedColumn {
 public:
  /// It is one of `count` that are sorted side by side.
  SortedColumn(const Device& device, const Array& columns, int64_t column, int64_t count)
      : rule_(order::key_rule(columns.dtype())),
        values_(Array::empty({1, columns.shape()[1]}, columns.dtype())),
        rows_(Array::empty(values_.shape(), DType::int64)) {
    static const Device serial("serial");
    const bool has_spare_threads = 2 * count <= threads_for(device, count * size(), 1);
    order::sort_lines(has_spare_threads ? device : serial, columns.slice(column, column + 1),
                      {values_, rows_});
  }

  int64_t size() const { return rows_.size(); }
  const int64_t* rows() const { return rows_.data<int64_t>(); }

  /// How many are not NaN.
  int64_t numbers() const {
    if (values_.dtype() != DType::float64) return size();
    const std::span values(values_.data<double>(), size());
    return std::ranges::partition_point(values, [](double each) { return !std::isnan(each); }) -
           values.begin();
  }

  /// Calls `visit(begin, end)` for each run of equal numbers.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    const std::span words(static_cast<const uint64_t*>(values_.raw_data()), size());
    for (int64_t begin = 0, end = 1; begin < std::ssize(words); begin = end++) {
      const uint64_t key = rule_.key_of(words[begin]);
      while (end < std::ssize(words) && rule_.key_of(words[end]) == key) ++end;
      visit(begin, end);
    }
  }

 private:
  order::KeyRule<uint64_t> rule_;
  Array values_;
  Array rows_;
};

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
    const SortedColumn sorted(device, columns, column, columns.shape()[0]);
    const int64_t numbers = sorted.numbers();
    const int64_t* rows = sorted.rows();
    double* ranks = result.data<double>() + column * sorted.size();
    sorted.for_each_run([&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const double rank = ties == copula::Ties::first ? i + 1 : 0.5 * (begin + end + 1);
        ranks[rows[i]] = i < numbers ? rank / (numbers + 1) : NAN;
      }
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
  const int64_t* rows = sorted.rows();
  Ranking ranking{{rows, rows + sorted.size()}, std::vector<uint32_t>(sorted.size())};
  ranking.has_nan = sorted.numbers() < sorted.size();
  sorted.for_each_run([&](int64_t begin, int64_t end) {
    ranking.tied += (end - begin) * (end - begin - 1) / 2;
    for (int64_t i = begin; i < end; ++i) ranking.below[rows[i]] = begin;
  });
  return ranking;
}

Array count_below(const Device& device, const Array& columns) {
  Array result = Array::empty(columns.shape(), DType::float64);
  for_each_line(device, columns.shape()[0], columns, [&](int64_t column) {
    std::ranges::copy(ranking_of({device, columns, column, columns.shape()[0]}).below,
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
  for_each_line(device, std::ssize(used), columns, [&](int64_t k) {
    rankings[used[k]] = ranking_of({device, columns, used[k], std::ssize(used)});
  });
  std::vector<PairCounts> counts(pairs.size());
  for_each_line(device, std::ssize(pairs), columns, [&](int64_t k) {
    counts[k] = count_pair(rankings[pairs[k].first], rankings[pairs[k].second]);
  });
  return counts;
}

}  // namespace

RankKernels RankKernels::cpu() { return {rank_columns, count_below, count_pairs, step_in_loop}; }

}  // namespace isokern::detail
