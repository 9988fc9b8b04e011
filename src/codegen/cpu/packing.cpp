#include <algorithm>

#include "codegen/cpu/tiling.hpp"

namespace isokern::detail::codegen::cpu {
namespace {

/// Calls `body(offset in the operand, offset in packed memory)` for each row of the box.
template <class Body>
void for_each_row(const PerAxis& strides, int64_t offset, const PerAxis& box, int rank, const Body& body) {
  PerAxis places{};
  for (int64_t packed = 0;; packed += box[0]) {
    body(offset, packed);
    int axis = 1;
    for (; axis < rank && ++places[axis] == box[axis]; places[axis++] = 0)
      offset -= (box[axis] - 1) * strides[axis];
    if (axis >= rank) return;
    offset += strides[axis];
  }
}

template <class Word, bool Packs>
void move_words(const TiledOperand& operand, int64_t offset, const PerAxis& box, int rank, char* packed) {
  const int64_t length = box[0];
  const int64_t stride = operand.strides[0];
  for_each_row(operand.strides, offset, box, rank, [&](int64_t far, int64_t near) {
    Word* spread = reinterpret_cast<Word*>(operand.data) + far;
    Word* row = reinterpret_cast<Word*>(packed) + near;
    for (int64_t i = 0; i < length; ++i)
      (Packs ? row[i] : spread[i * stride]) = Packs ? spread[i * stride] : row[i];
  });
}

template <bool Packs>
void move_box(const TiledOperand& operand, int64_t offset, const PerAxis& box, int rank, char* packed) {
  switch (operand.bytes) {
    case 1: return move_words<uint8_t, Packs>(operand, offset, box, rank, packed);
    case 2: return move_words<uint16_t, Packs>(operand, offset, box, rank, packed);
    case 4: return move_words<uint32_t, Packs>(operand, offset, box, rank, packed);
    default: return move_words<uint64_t, Packs>(operand, offset, box, rank, packed);
  }
}

}  // namespace

void pack(const TiledOperand& operand, int64_t offset, const PerAxis& box, int rank, char* packed) {
  if (operand.data != nullptr) return move_box<true>(operand, offset, box, rank, packed);
  const int64_t length = box[0];
  const uint64_t stride = operand.strides[0];
  for_each_row(operand.strides, offset, box, rank, [&](int64_t far, int64_t near) {
    uint64_t* row = reinterpret_cast<uint64_t*>(packed) + near;
    uint64_t value = static_cast<uint64_t>(operand.start) + far;
    for (int64_t i = 0; i < length; ++i, value += stride) row[i] = value;
  });
}

void unpack(const TiledOperand& operand, int64_t offset, const PerAxis& box, int rank, char* packed) {
  move_box<false>(operand, offset, box, rank, packed);
}

}  // namespace isokern::detail::codegen::cpu
