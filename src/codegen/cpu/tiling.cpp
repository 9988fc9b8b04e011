#include "codegen/cpu/tiling.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "codegen/cpu/routine.hpp"
#include "codegen/tuning.hpp"
#include "isokern/detail/portability.hpp"

namespace isokern::detail::codegen::cpu {
namespace {

const Strided& strided_of(const Launch& launch, size_t operand) {
  const size_t inputs = launch.inputs.size();
  return operand < inputs ? launch.inputs[operand] : launch.outputs[operand - inputs];
}

}  // namespace

Tiling::Tiling(const Launch& launch, std::span<const int64_t> bytes, int64_t lanes, int64_t most_elements)
    : count_(bytes.size()) {
  for (size_t k = 0; k < count_; ++k) {
    const Strided& given = strided_of(launch, k);
    held_[k] = {static_cast<char*>(given.data), given.start, bytes[k], bytes[k], {1}, -1};
  }
  extents.fill(1);
  for (size_t axis = launch.extents.size(); axis-- > 0;) add_axis(launch, axis);
  rank = std::max(rank, 1);

  int64_t scattered_bytes = 0;
  for (const TiledOperand& operand : operands())
    scattered_bytes += is_packed(operand, extents, rank) ? 0 : operand.bytes;
  const int crossing = crossing_axis();
  is_crossed = crossing > 0;
  int64_t room = most_elements;
  if (scattered_bytes > 0) {
    const uint64_t fitting =
        (crossing > 0 ? tuning::codegen::kCrossedStagingBytes : tuning::codegen::kStagingBytes) /
        scattered_bytes;
    room = std::min(room, std::max<int64_t>(std::bit_floor(fitting), lanes));
  }
  tile.fill(1);
  const auto widen = [&](int axis, int64_t most) {
    const int64_t others = tile_size / tile[axis];
    tile[axis] = std::min({extents[axis], room / others, most});
    tile_size = others * tile[axis];
  };
  if (crossing > 0) {
    widen(0, tuning::codegen::kCrossedRowElements);
    widen(crossing, room);
  }
  for (int axis = 0; axis < rank; ++axis) {
    if (axis > 0 || crossing == 0 || tile[crossing] == extents[crossing]) {
      widen(axis, axis == 0 && crossing > 0 ? std::bit_floor<uint64_t>(room / tile[crossing]) : room);
    }
  }
  for (int axis = 0; axis < rank; ++axis) tile_count *= ceil_div(extents[axis], tile[axis]);

  runs_rows = tile[0] >= (tile[0] % lanes == 0 ? tuning::codegen::kShortestEvenRowElements
                                               : tuning::codegen::kShortestRowElements);
  for (TiledOperand& operand : own_operands()) {
    if (is_packed(operand, tile, runs_rows ? 1 : rank)) continue;
    operand.staged_at = staging_bytes;
    staging_bytes += ceil_div(tile_size * operand.bytes, kLineBytes) * kLineBytes;
  }
}

/// Merges it with the one before where every operand allows that.
void Tiling::add_axis(const Launch& launch, size_t axis) {
  if (launch.extents[axis] == 1) return;
  bool merges = rank > 0;
  for (size_t k = 0; k < count_; ++k) {
    PerAxis& strides = held_[k].strides;
    strides[rank] = strided_of(launch, k).strides[axis];
    if (strides[rank] != 0) held_[k].whole_bytes *= launch.extents[axis];
    merges = merges && strides[rank] == strides[rank - 1] * extents[rank - 1];
  }
  extents[merges ? rank - 1 : rank++] *= launch.extents[axis];
}

/// The axis along which a transposed operand lies in memory, or 0.
int Tiling::crossing_axis() const {
  for (const TiledOperand& operand : operands()) {
    int nearest = 0;
    for (int axis = 1; axis < rank && operand.data != nullptr; ++axis) {
      const int64_t distance = std::abs(operand.strides[axis]);
      if (distance > 0 && distance < std::abs(operand.strides[nearest])) nearest = axis;
    }
    if (nearest > 0) return nearest;
  }
  return 0;
}

/// Whether the first axes of the box, and of one that an edge cuts short, are consecutive in memory.
bool Tiling::is_packed(const TiledOperand& operand, const PerAxis& box, int axes) const {
  int64_t size = 1;
  bool is_whole = true;
  for (int axis = 0; axis < axes; size *= box[axis++]) {
    if (box[axis] > 1 && (operand.strides[axis] != size || !is_whole)) return false;
    is_whole = is_whole && (box[axis] == extents[axis] || box[axis] == 1);
  }
  return operand.data != nullptr;
}

}  // namespace isokern::detail::codegen::cpu
