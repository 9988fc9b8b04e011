#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <vector>

#include "isokern/array.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/scatter/tuning.hpp"

namespace isokern::detail::scatter {

struct Range {
  int64_t first;
  int64_t end;

  int64_t size() const { return end - first; }
};

/// Deals rows into buckets of neighbouring cells, so that a CPU thread finds those of its cells without
/// reading all indices. Each chunk of rows is put in order by itself, so a bucket has a run in each.
class DealtRows {
 public:
  /// A bucket gets no more than `most_cells` of the `cells`, unless there would be too many buckets.
  DealtRows(int threads, int64_t rows, int64_t cells, int64_t most_cells)
      : threads_(threads),
        rows_(rows),
        cells_(cells),
        shift_(shift_for(threads, cells, most_cells)),
        buckets_(((cells - 1) >> shift_) + 1),
        chunk_rows_(std::min(ceil_div(rows, threads), tuning::scatter::kChunkRows)),
        offsets_(Array::empty({rows}, DType::int32)),
        starts_(Array::empty({chunks(), buckets_ + 1}, DType::int32)) {}

  /// Gives each row a slot, and calls `place(row, slot)` to fill the caller's own array of `slot_bytes` each.
  /// Rows of other cells than those from `first_cell` on are in no run.
  template <class Index, class Place>
  void deal(const Index* index, int64_t first_cell, const void* slots, int64_t slot_bytes,
            const Place& place) {
    for_each_task(threads_, chunks(), [&](int64_t chunk, int) {
      const Range rows{chunk * chunk_rows_, std::min((chunk + 1) * chunk_rows_, rows_)};
      int32_t* offsets = offsets_.data<int32_t>();
      const int shift = shift_;
      const auto cells = static_cast<uint64_t>(cells_);
      const auto outside = static_cast<uint64_t>(buckets_);
      const auto bucket_of = [=](uint64_t cell) { return cell < cells ? cell >> shift : outside; };
      uint32_t next[tuning::scatter::kMostBuckets + 1];
      std::fill_n(next, outside + 1, 0);
      for (int64_t row = rows.first; row < rows.end; ++row) {
        ++next[bucket_of(index[row] - first_cell)];
        // The slots are written in an order that the processor cannot foresee.
        if (row % 8 != 0) continue;
        __builtin_prefetch(offsets + row, 1, 2);
        __builtin_prefetch(static_cast<const char*>(slots) + row * slot_bytes, 1, 2);
      }
      std::exclusive_scan(next, next + outside + 1, next, static_cast<uint32_t>(rows.first));
      std::copy_n(next, outside + 1, starts_.data<int32_t>() + chunk * (buckets_ + 1));
      const Place own = place;
      const uint64_t mask = (uint64_t{1} << shift) - 1;
      for (int64_t row = rows.first; row < rows.end; ++row) {
        const uint64_t cell = index[row] - first_cell;
        const int64_t slot = next[bucket_of(cell)]++;
        offsets[slot] = static_cast<int32_t>(cell & mask);
        own(row, slot);
      }
    });
  }

  int64_t buckets() const { return buckets_; }
  int64_t chunks() const { return ceil_div(rows_, chunk_rows_); }
  Range cells_of(int64_t bucket) const {
    return {bucket << shift_, std::min((bucket + 1) << shift_, cells_)};
  }
  /// Each slot's cell, counted from the first of its bucket.
  const int32_t* offsets() const { return offsets_.data<int32_t>(); }

  Range run(int64_t chunk, int64_t bucket) const {
    const int32_t* start = starts_.data<int32_t>() + chunk * (buckets_ + 1) + bucket;
    return {start[0], start[1]};
  }

  /// The rows in all earlier buckets, for each and for one past the last.
  std::vector<int64_t> rows_before() const {
    std::vector<int64_t> counts(buckets_ + 1);
    const int32_t* starts = starts_.data<int32_t>();
    for (int64_t chunk = 0; chunk < chunks(); ++chunk, starts += buckets_ + 1) {
      for (int64_t bucket = 1; bucket <= buckets_; ++bucket) counts[bucket] += starts[bucket] - starts[0];
    }
    return counts;
  }

 private:
  static int shift_for(int threads, int64_t cells, int64_t most_cells) {
    const int64_t share = threads == 1 ? 2 * cells : cells / (threads * tuning::scatter::kTasksPerThread);
    const int wanted = static_cast<int>(std::bit_width<uint64_t>(std::min(share, most_cells))) - 1;
    const auto least = std::bit_width<uint64_t>((cells - 1) / tuning::scatter::kMostBuckets);
    return std::max(wanted, static_cast<int>(least));
  }

  int threads_;
  int64_t rows_;
  int64_t cells_;
  int shift_;
  int64_t buckets_;
  int64_t chunk_rows_;
  Array offsets_;
  Array starts_;
};

}  // namespace isokern::detail::scatter
