#include "codegen/cuda/tiling.hpp"

#include <algorithm>

#include "codegen/tuning.hpp"

namespace isokern::detail::codegen::ptx {
namespace {

constexpr int64_t kVectorBytes = 16;

int64_t machine_instructions(const Code& code) {
  int64_t count = 0;
  for (const Instruction& each : code.instructions) {
    if (each.opcode == Opcode::divide || each.opcode == Opcode::sqrt) {
      count += tuning::codegen::kDivisionInstructions;
    } else if (each.opcode != Opcode::constant && each.opcode != Opcode::bit_cast) {
      count += each.type == DType::float64 ? 2 : 1;
    }
  }
  return count;
}

/// A thread's elements would go through such a loop one after the other, so they are better in threads apart.
bool always_loops(const Code& code) {
  int open_regions = 0;
  for (const Instruction& each : code.instructions) {
    if (each.opcode == Opcode::loop && open_regions == 0) return true;
    open_regions += (each.opcode == Opcode::when) - (each.opcode == Opcode::end_when);
  }
  return false;
}

/// The largest block leaves a thread 64 registers, and a row's inputs stay in half of them at most.
Tiling for_rows(const Code& code, int width, int64_t instructions) {
  Tiling tiling{
      .width = std::min(width, 4), .vectors = tuning::codegen::kFoldedVectorsPerThread, .threads = 1024};
  while (tiling.vectors > 1 &&
         (tiling.vectors * std::ssize(code.inputs) > 6 ||
          tiling.per_thread() * instructions > 2 * tuning::codegen::kMostThreadInstructions))
    tiling.vectors /= 2;
  return tiling;
}

}  // namespace

Tiling Tiling::of(const Code& code) {
  int64_t widest = 1;
  for (const std::optional<DType>& dtype : code.inputs)
    widest = std::max(widest, dtype ? itemsize(*dtype) : 1);
  for (const Code::Output& output : code.outputs) widest = std::max(widest, itemsize(output.dtype));
  const int64_t arrays = std::ssize(code.inputs) + std::ssize(code.outputs);
  const int64_t instructions = machine_instructions(code);

  const auto fits = [&](int64_t elements) {
    return elements * instructions <= tuning::codegen::kMostThreadInstructions &&
           elements * arrays <= tuning::codegen::kMostThreadAccesses;
  };
  if (always_loops(code)) return {};
  Tiling tiling{.width = static_cast<int>(kVectorBytes / widest)};
  while (tiling.width > 1 && !fits(tiling.width)) tiling.width /= 2;
  if (code.has(Opcode::fold_row)) return for_rows(code, tiling.width, instructions);
  const int64_t doubled = 2 * tiling.per_thread();
  if (tiling.width >= 4 && doubled * instructions > tuning::codegen::kMostThreadInstructions &&
      doubled * arrays <= tuning::codegen::kMostThreadAccesses && !code.has(DType::float64)) {
    // Arithmetic is the bound, and gains more from 64 registers than from the warps that they cost.
    tiling.resident_blocks = 8;
    tiling.vectors = doubled * instructions <= tuning::codegen::kMostHeavyInstructions ? 2 : 1;
    return tiling;
  }
  while (tiling.vectors <
             (folds(code) ? tuning::codegen::kFoldedVectorsPerThread : tuning::codegen::kVectorsPerThread) &&
         fits(2 * tiling.per_thread()))
    tiling.vectors *= 2;
  return tiling;
}

}  // namespace isokern::detail::codegen::ptx
