#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "codegen/executable.hpp"

namespace isokern::detail::codegen::cpu {

inline constexpr int kMostOperands = 2 * kMostArrays;

/// A number for each axis. The fastest comes first.
using PerAxis = std::array<int64_t, Launch::kMostAxes>;

/// An input or an output, over the axes of a Tiling.
struct TiledOperand {
  char* data;  ///< Null for an input that counts.
  int64_t start;
  int64_t bytes;
  int64_t whole_bytes;
  PerAxis strides;
  /// Where a tile of it lies packed in the staging memory, or -1 if the routine works on it in place.
  int64_t staged_at;
};

/// How a launch is cut into tiles, whose staged operands stay in the cache.
struct Tiling {
  /// `bytes` has the size of an element of each input and output. No tile has more than `most_elements`.
  Tiling(const Launch& launch, std::span<const int64_t> bytes, int64_t lanes, int64_t most_elements);

  std::span<const TiledOperand> operands() const { return {held_.data(), count_}; }

  int rank = 0;
  PerAxis extents;
  PerAxis tile;
  int64_t tile_size = 1;
  int64_t tile_count = 1;
  /// Whether each row of a tile is a batch. Otherwise the whole tile is.
  bool runs_rows = true;
  int64_t staging_bytes = 0;
  /// Whether an operand is transposed.
  bool is_crossed = false;

 private:
  std::span<TiledOperand> own_operands() { return {held_.data(), count_}; }
  void add_axis(const Launch& launch, size_t axis);
  int crossing_axis() const;
  bool is_packed(const TiledOperand& operand, const PerAxis& box, int axes) const;

  std::array<TiledOperand, kMostOperands> held_;
  size_t count_;
};

/// Copies a box of elements from an operand, beginning at its element `offset`, to packed memory.
void pack(const TiledOperand& operand, int64_t offset, const PerAxis& extents, int rank, char* packed);
void unpack(const TiledOperand& operand, int64_t offset, const PerAxis& extents, int rank,
            const char* packed);
/// The same from one operand straight to another.
void copy_tile(const TiledOperand& from, int64_t from_offset, const TiledOperand& to, int64_t to_offset,
               const PerAxis& extents, int rank);

}  // namespace isokern::detail::codegen::cpu
