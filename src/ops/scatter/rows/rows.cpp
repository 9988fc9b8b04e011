#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "core/dtypes.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/scatter/accumulate.hpp"
#include "ops/scatter/kernels.hpp"
#include "ops/scatter/rows/adders.hpp"

namespace isokern::detail::scatter {
namespace {

// An ExactSum takes so many terms without a carry, and a bucket's cells are counted in 32 bits.
constexpr int64_t kMostSortedRows = 1 << 30;
constexpr int64_t kMostSortedCells = int64_t{1} << 36;

/// A counting sort of the rows' numbers by cell, first into buckets and then within each.
struct CellOrder {
  Array order;
  Array starts;
  /// The cells with more than `most_rows`, in any order.
  std::vector<int64_t> hot_cells;

  CellOrder(const Contributions& given, int64_t most_rows)
      : order(Array::empty({given.rows() + tuning::scatter::kSortedRowsAhead}, DType::int32)),
        starts(Array::empty({given.size + 1}, DType::int32)) {
    const int threads =
        threads_for(given.device, given.rows() + given.size, tuning::scatter::kGrainValues / 2);
    DealtRows dealt(threads, given.rows(), given.size, tuning::scatter::kCachedWords);
    const Array dealt_numbers = Array::empty({given.rows()}, DType::int32);
    int32_t* numbers = dealt_numbers.data<int32_t>();
    visit_index(given, [&](const auto* index) {
      dealt.deal(index, 0, numbers, sizeof(*numbers),
                 [=](int64_t row, int64_t slot) { numbers[slot] = static_cast<int32_t>(row); });
    });
    int32_t* sorted = order.data<int32_t>();
    std::fill_n(sorted + given.rows(), tuning::scatter::kSortedRowsAhead, 0);
    starts.data<int32_t>()[0] = 0;
    const std::vector<int64_t> before = dealt.rows_before();
    std::mutex mutex;
    for_each_task(threads, dealt.buckets(), [&](int64_t bucket, int) {
      const Range cells = dealt.cells_of(bucket);
      const int32_t* offsets = dealt.offsets();
      std::vector<int32_t> next(cells.size());
      const auto for_each_slot = [&](const auto& body) {
        for (int64_t chunk = 0; chunk < dealt.chunks(); ++chunk) {
          const Range run = dealt.run(chunk, bucket);
          for (int64_t slot = run.first; slot < run.end; ++slot) body(slot);
        }
      };
      for_each_slot([&](int64_t slot) { ++next[offsets[slot]]; });
      auto place = static_cast<int32_t>(before[bucket]);
      for (int64_t k = 0; k < cells.size(); ++k) {
        if (next[k] > most_rows) {
          const std::scoped_lock lock(mutex);
          hot_cells.push_back(cells.first + k);
        }
        place += std::exchange(next[k], place);
      }
      for_each_slot([&](int64_t slot) { sorted[next[offsets[slot]]++] = numbers[slot]; });
      std::ranges::copy(next, starts.data<int32_t>() + cells.first + 1);
    });
  }
};

/// Nearly equal blocks of columns, which start on whole vectors.
struct ColumnBlocks {
  int64_t width;
  int64_t count = ceil_div(ceil_div(width, kLeastColumns), tuning::scatter::kBlockColumns / kLeastColumns);

  int64_t edge(int64_t block) const {
    return std::min(ceil_div(width, kLeastColumns) * block / count * kLeastColumns, width);
  }
  Range operator[](int64_t block) const { return {edge(block), edge(block + 1)}; }
};

// A task has a block of columns, and so many rows and cells together. A cell that has more is cut into
// pieces.
template <class T>
void sum_rows_as(const Contributions& given, const Array& values, const Array& sums) {
  const int64_t width = given.width();
  const int64_t work = given.rows() + given.size;
  const int threads = threads_for(given.device, work * width, tuning::scatter::kGrainRowValues);
  const int64_t task_rows =
      std::max(std::min(ceil_div(work, threads * tuning::scatter::kTasksPerThread),
                        tuning::scatter::kMostTaskValues / std::min(width, tuning::scatter::kBlockColumns)),
               tuning::scatter::kLeastTaskRows);
  const CellOrder sorted(given, task_rows);
  const RowsByCell<T> rows{values.data<T>(), width, sorted.order.data<int32_t>(),
                           sorted.starts.data<int32_t>(), sums.data<T>()};
  const auto adders = std::get<RowAdders<T>>(best_row_adders());
  const ColumnBlocks blocks{width};

  std::vector<Range> pieces;
  std::vector<int64_t> first_pieces{0};
  for (const int64_t cell : sorted.hot_cells) {
    for (int64_t first = rows.starts[cell]; first < rows.starts[cell + 1]; first += task_rows)
      pieces.push_back({first, std::min<int64_t>(first + task_rows, rows.starts[cell + 1])});
    first_pieces.push_back(std::ssize(pieces));
  }
  const Array kept = Array::empty({std::ssize(pieces) * piece_doubles(width)}, DType::float64);
  const auto piece_at = [&](int64_t piece, Range columns) {
    return kept.data<double>() + std::ssize(pieces) * piece_doubles(columns.first) +
           piece * piece_doubles(columns.size());
  };
  const auto first_cell_of = [&](int64_t task) {
    const int32_t* found = std::partition_point(
        rows.starts, rows.starts + given.size,
        [&](const int32_t& start) { return start + (&start - rows.starts) < task * task_rows; });
    return found - rows.starts;
  };

  const int64_t stretches = ceil_div(work, task_rows);
  for_each_task(threads, (stretches + std::ssize(pieces)) * blocks.count, [&](int64_t task, int) {
    const Range columns = blocks[task % blocks.count];
    const int64_t k = task / blocks.count;
    if (k < stretches)
      return adders.sum_cells(rows, {first_cell_of(k), first_cell_of(k + 1)}, columns, task_rows);
    adders.sum_piece(rows, pieces[k - stretches], columns, piece_at(k - stretches, columns));
  });
  for_each_task(threads, std::ssize(sorted.hot_cells) * blocks.count, [&](int64_t task, int) {
    const Range columns = blocks[task % blocks.count];
    const int64_t k = task / blocks.count;
    adders.join_pieces(rows, sorted.hot_cells[k], columns, piece_at(first_pieces[k], columns),
                       first_pieces[k + 1] - first_pieces[k]);
  });
}

}  // namespace

bool sum_rows_on_cpu(const Contributions& given, const Array& sums) {
  if (!given.has_floats() || !is_float(sums.dtype()) || given.width() < kLeastColumns || given.rows() == 0 ||
      given.rows() > kMostSortedRows || given.size > kMostSortedCells)
    return false;
  if (sums.dtype() == DType::float64) {
    sum_rows_as<double>(given, cast(given.values, DType::float64), sums);
    return true;
  }
  if (given.values.dtype() == DType::float64) return false;
  const Array floats =
      is_half(sums.dtype()) ? Array::empty(sums.shape(), DType::float32, given.device) : sums;
  sum_rows_as<float>(given, given.values, floats);
  if (is_half(sums.dtype())) map_elements(sums, floats);
  return true;
}

}  // namespace isokern::detail::scatter
