#include "backends/cpu/moves/box.hpp"
#include "codegen/cpu/tiling.hpp"

namespace isokern::detail::codegen::cpu {
namespace {

static_assert(Launch::kMostAxes <= moves::Box::kMostAxes);

moves::Box copy_to_packed(const TiledOperand& operand, const PerAxis& extents, int rank) {
  moves::Box box;
  for (int64_t axis = 0, size = 1; axis < rank; size *= extents[axis++])
    box.add({extents[axis], operand.strides[axis], size});
  return box;
}

void count_off(const moves::Box& box, uint64_t start, uint64_t* packed) {
  const moves::Axis row = box.axes[0];
  for_each_point(box, 1, [&](const moves::Offsets& at) {
    uint64_t* to = packed + at.output;
    uint64_t value = start + at.input;
    for (int64_t i = 0; i < row.extent; ++i, value += row.input) to[i] = value;
  });
}

/// Turns the axes round along which the destination runs backwards.
void move_forwards(moves::Box box, int64_t bytes, const char* from, char* to, moves::FarSide far) {
  for (moves::Axis& axis : std::span(box.axes, box.rank)) {
    if (axis.output > 0) continue;
    from += (axis.extent - 1) * axis.input * bytes;
    to += (axis.extent - 1) * axis.output * bytes;
    axis = {axis.extent, -axis.input, -axis.output};
  }
  move_box(merged(box), bytes, from, to, far);
}

}  // namespace

void pack(const TiledOperand& operand, int64_t offset, const PerAxis& extents, int rank, char* packed) {
  const moves::Box box = merged(copy_to_packed(operand, extents, rank));
  if (operand.data == nullptr)
    return count_off(box, static_cast<uint64_t>(operand.start) + offset, reinterpret_cast<uint64_t*>(packed));
  move_box(box, operand.bytes, operand.data + offset * operand.bytes, packed, {true, operand.whole_bytes});
}

void unpack(const TiledOperand& operand, int64_t offset, const PerAxis& extents, int rank,
            const char* packed) {
  moves::Box box = copy_to_packed(operand, extents, rank);
  for (moves::Axis& axis : std::span(box.axes, box.rank)) axis = {axis.extent, axis.output, axis.input};
  move_forwards(box, operand.bytes, packed, operand.data + offset * operand.bytes,
                {false, operand.whole_bytes});
}

void copy_tile(const TiledOperand& from, int64_t from_offset, const TiledOperand& to, int64_t to_offset,
               const PerAxis& extents, int rank) {
  moves::Box box;
  for (int axis = 0; axis < rank; ++axis) box.add({extents[axis], from.strides[axis], to.strides[axis]});
  move_forwards(box, to.bytes, from.data + from_offset * to.bytes, to.data + to_offset * to.bytes,
                {true, from.whole_bytes});
}

}  // namespace isokern::detail::codegen::cpu
