#pragma once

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
                  FunctionRef<void(const Chunk&)> work);

/// The most of a column that one chunk holds, unless a single item is larger. A `resident` column is
/// in the device's memory.
int64_t chunk_bytes(const Device& device, bool resident);

}  // namespace isokern::detail
