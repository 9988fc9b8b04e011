#include "codegen/cuda/tiling.hpp"

#include <algorithm>

namespace isokern::detail::codegen::ptx {
namespace {

constexpr int64_t kVectorBytes = 16;
// More elements spread the cost of addresses and constants, but compiling takes longer with each copy of the
// code.
constexpr int64_t kMostInstructions = 1600;
// Each element of each array takes a register, and beyond this fewer warps fit than hide the memory's
// latency.
constexpr int64_t kMostAccesses = 32;
// The driver expands these into a refinement and a call for the rare cases.
constexpr int64_t kDivisionInstructions = 12;

int64_t machine_instructions(const Code& code) {
  int64_t count = 0;
  for (const Instruction& each : code.instructions) {
    if (each.opcode == Opcode::divide || each.opcode == Opcode::sqrt) {
      count += kDivisionInstructions;
    } else if (each.opcode != Opcode::constant && each.opcode != Opcode::bit_cast) {
      ++count;
    }
  }
  return count;
}

}  // namespace

Tiling Tiling::of(const Code& code) {
  int64_t widest = 1;
  for (const std::optional<DType>& dtype : code.inputs)
    widest = std::max(widest, dtype ? itemsize(*dtype) : 1);
  for (const Code::Output& output : code.outputs) widest = std::max(widest, itemsize(output.dtype));
  const int64_t arrays = std::ssize(code.inputs) + std::ssize(code.outputs);
  const int64_t instructions = machine_instructions(code);

  Tiling tiling{.width = static_cast<int>(kVectorBytes / widest)};
  while (tiling.width > 1 &&
         (tiling.width * instructions > kMostInstructions || tiling.width * arrays > kMostAccesses))
    tiling.width /= 2;
  return tiling;
}

}  // namespace isokern::detail::codegen::ptx
