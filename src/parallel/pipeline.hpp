#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "isokern/array.hpp"
#include "isokern/detail/function_ref.hpp"

namespace isokern::detail {

/// Contiguous items, in the memory of `home`, that a pipeline reads or writes.
struct Column {
  void* data = nullptr;
  int64_t item_bytes = 0;
  Device home;
  bool is_output = false;

  // For items that overlap or are cut at the ends, as the blocks of a filter are.
  int64_t shift = 0;          ///< The byte at which item 0 starts; it may lie before the data.
  int64_t overhang = 0;       ///< What an item takes of the next ones.
  int64_t bytes = INT64_MAX;  ///< Where the data ends.

  /// The byte at which a chunk starts, if `item` is its first.
  int64_t start_of(int64_t item) const { return std::clamp<int64_t>(item * item_bytes + shift, 0, bytes); }
  int64_t bytes_of(int64_t first, int64_t count) const {
    return std::clamp<int64_t>((first + count) * item_bytes + shift + overhang, 0, bytes) - start_of(first);
  }
};

/// A contiguous array from element `first` on, as items of `item_size` elements.
inline Column input_column(const Array& array, int64_t first = 0, int64_t item_size = 1) {
  const int64_t bytes = itemsize(array.dtype());
  return {static_cast<char*>(array.raw_data()) + first * bytes, item_size * bytes, array.device()};
}

inline Column output_column(const Array& array, int64_t first = 0, int64_t item_size = 1) {
  Column column = input_column(array, first, item_size);
  column.is_output = true;
  return column;
}

/// Items [first, first + count) of every column, in the memory of the working device.
struct Chunk {
  int64_t first;
  int64_t count;
  std::span<void* const> columns;
};

/// Runs `work` on `device` over `count` items, in order. Columns that are already there are passed as
/// they are, in the largest chunks that a launch takes. Others go through a GPU in small chunks, so they
/// may be larger than its memory; on CUDA by way of pinned memory, with copies and kernels overlapped.
/// Outputs on the host are complete on return.
void run_pipeline(const Device& device, int64_t count, std::span<const Column> columns,
                  FunctionRef<void(const Chunk&)> work, int64_t most_items = INT64_MAX);

/// How many items go into a chunk: at least one, and a power of two, which keeps a long scan's chunks aligned
/// with its tree.
int64_t items_within(int64_t room, int64_t item_size);

/// The most of a column that one chunk holds, unless a single item is larger. A `resident` column is
/// in the device's memory.
int64_t chunk_bytes(const Device& device, bool resident);

}  // namespace isokern::detail
