#pragma once

#include <cstdint>
#include <tuple>

#include "ops/scatter/dealing.hpp"

namespace isokern::detail::scatter {

/// The widest vector of the kernels, and so the fewest columns that they take.
inline constexpr int64_t kLeastColumns = 8;

/// The rows of cell c are those that `order` names from `starts[c]` to `starts[c + 1]`.
template <class T>
struct RowsByCell {
  const T* values;
  int64_t width;
  /// kSortedRowsAhead more rows follow the last cell's, for prefetches.
  const int32_t* order;
  const int32_t* starts;
  T* sums;
};

/// The doubles that hold an unfinished sum of so many columns.
constexpr int64_t piece_doubles(int64_t columns) {
  return 3 * kLeastColumns * ((columns + kLeastColumns - 1) / kLeastColumns);
}

/// The SIMD kernels for some columns, of which there are at most kBlockColumns.
template <class T>
struct RowAdders {
  /// Leaves out the cells that have more than `most_rows`.
  void (*sum_cells)(const RowsByCell<T>& rows, Range cells, Range columns, int64_t most_rows);
  /// Such a cell is summed in pieces, by places in `order`, and then from those.
  void (*sum_piece)(const RowsByCell<T>& rows, Range places, Range columns, double* piece);
  void (*join_pieces)(const RowsByCell<T>& rows, int64_t cell, Range columns, const double* pieces,
                      int64_t count);
};

using AllRowAdders = std::tuple<RowAdders<float>, RowAdders<double>>;

AllRowAdders best_row_adders();

}  // namespace isokern::detail::scatter
