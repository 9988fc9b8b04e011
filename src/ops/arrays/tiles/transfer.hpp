#pragma once

#include <cstdint>

#include "ops/arrays/tiles/box_copy.hpp"
#include "ops/arrays/tiles/tile.hpp"

// The one way from an array to a kernel, and back. Strides and dtypes end here.
namespace isokern::detail::tiles {

/// Gives one thread the tiles of an input.
class TileReader {
 public:
  /// It follows the input strides of `along` and of panels. `size` counts the array's elements.
  TileReader(const void* data, DType stored, DType wanted, const Walk& along, int64_t size);

  /// Whether the panel's tiles need no copy, unless they are rows that span several axes.
  bool can_stay(const Panel& panel, Layout layout) const;

  /// Elements [first, first + length) of the panel's lines. The tile is valid until the next call.
  Tile read(const Panel& panel, int64_t first, int64_t length, Layout layout);
  /// The same, but always a packed copy that the caller may change.
  Tile read_copy(const Panel& panel, int64_t first, int64_t length, Layout layout);
  void read_into(const Tile& tile, const Panel& panel, int64_t first);

  /// Whether the last tile is a copy.
  bool has_copied() const { return has_copied_; }

 private:
  const int64_t* list_rows(int64_t first, int64_t length);

  const char* data_;
  Walk along_;
  BoxCopier copier_;
  Buffer elements_;
  Buffer row_offsets_;
  bool has_copied_ = false;
};

/// Takes one thread's tiles to an output.
class TileWriter {
 public:
  /// It follows the output strides of panels, and `step` along their lines.
  TileWriter(void* data, DType given, DType stored, int64_t step, int64_t size, bool clamps = false);

  /// Where to put elements [first, first + length) of the panel's lines, before calling `commit`.
  Tile open(const Panel& panel, int64_t first, int64_t length, Layout layout);
  void commit();

  /// Whether the open tile is a buffer.
  bool will_copy() const { return from_ != nullptr; }

 private:
  char* data_;
  int64_t step_;
  BoxCopier copier_;
  Buffer elements_;
  Box pending_;
  const char* from_ = nullptr;  // Null if the open tile is in its place.
  char* to_ = nullptr;
};

}  // namespace isokern::detail::tiles
