#pragma once

#include <cstdint>

#include "codegen/cpu/routine.hpp"

namespace isokern::detail::codegen::cpu {

/// Loops work on chunks of so many elements. A bool takes one byte, which is 0 or 1.
inline constexpr int64_t kChunkLanes = 16;

struct LoopOperand {
  const char* data;
  int64_t step;  ///< 1, or 0 if one chunk stands for all.
};

/// The result may be an operand of its own size.
using Loop = void (*)(char* result, const LoopOperand* operands, int64_t chunks);

/// The loops for one SIMD target.
struct Loops {
  InstructionSet set;
  /// For an opcode before `variable`. `source` is the dtype of operand a, or the stored one for `input` and
  /// `gather`. Operand b is the table of `gather` and `lookup`, and the bits of `constant` and `parameter`.
  Loop (*find)(Opcode opcode, DType type, DType source);
  Loop (*store)(DType stored);

  static const Loops& best();
};

}  // namespace isokern::detail::codegen::cpu
