#pragma once

#include <cstdint>

#include "core/dtypes.hpp"

namespace isokern::detail {

/// Parts of signals in one device's memory: each row holds the samples from `first` to `first + length`.
/// Kernels take the others not to exist.
struct Rows {
  void* data;
  DType dtype;
  int64_t length;
  int64_t first = 0;

  int64_t parts() const { return is_complex(dtype) ? 2 : 1; }
};

/// Where a transform notes the NaNs and infinities that it reads as zeros. It writes `mark` to the table's
/// entry 0, and to the one that mark_entry() (marks.cl) gives for `row * pitch + position`.
struct Marking {
  uint32_t* table = nullptr;
  uint32_t mark = 0;
  uint32_t mask = 0;
  int64_t pitch = 0;
};

/// How the lines of a transform are read from rows or written to them. Distances count real numbers.
/// What falls outside a row is read as zero, and is not written.
struct Frames {
  void* data;
  int64_t pitch;       ///< From row to row.
  int64_t length;      ///< Of a row.
  int64_t per_row;     ///< Lines.
  int64_t first;       ///< Where a row's first line starts.
  int64_t hop;         ///< From line to line.
  int64_t step;        ///< From point to point.
  int64_t gap;         ///< From a real part to its imaginary one; 0 if there is none.
  int64_t lowest = 0;  ///< The points of a line that are written, or from 0 on read.
  int64_t end = INT32_MAX;
  int64_t first_line = 0;  ///< The one that a transform's line 0 is.

  /// Exchanges real and imaginary parts: first when reading, and last when writing.
  bool exchanged = false;
  /// Multiply the points of a line, if given.
  const void* factors = nullptr;
  /// Without a table, every number is read as it is.
  Marking marking{};

  // The rest, and steps between points that are not packed, are for transforms alone.

  /// From line to line beside `hop`, for lines that lie apart and are not cut from one row.
  int64_t skip = 0;
  /// Multiplies the first `window_length` numbers of a line that is read. The others are taken as zeros.
  const void* window = nullptr;
  int64_t window_length = 0;
  /// If not 0, a line is the bins of a real signal of this length. An even one needs FftPlan's `real_roots`.
  int64_t real_length = 0;
  const void* real_roots = nullptr;

  /// `per_row` lines, the first from the sample `start` on, and `hop` samples apart.
  static Frames of(const Rows& rows, int64_t per_row = 1, int64_t start = 0, int64_t hop = 0) {
    const int64_t parts = rows.parts();
    const int64_t length = rows.length * parts;
    return {rows.data, length, length, per_row, (start - rows.first) * parts, hop * parts, parts, parts - 1};
  }

  /// The same from a later line on.
  Frames from_line(int64_t line) const {
    Frames later = *this;
    later.first_line += line;
    return later;
  }

  /// The same with NaNs and infinities read as zeros.
  Frames screened(const Marking& by) const {
    Frames finite = *this;
    finite.marking = by;
    return finite;
  }
};

}  // namespace isokern::detail
