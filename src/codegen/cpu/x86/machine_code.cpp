#include <utility>

#include "codegen/cpu/routine.hpp"
#include "codegen/cpu/x86/vector_code.hpp"
#include "codegen/tuning.hpp"
#include "core/platform.hpp"

namespace isokern::detail::codegen {
namespace x86 {
namespace {

VectorCode allocated_code(const Code& code, bool has_avx512) {
  for (int interleaved = kMostInterleaved;; interleaved /= 2) {
    if (interleaved > 1 &&
        code.instructions.size() * interleaved > 2 * tuning::codegen::kMostInterleavedOperations)
      continue;
    VectorCode lowered = lower(code, has_avx512, interleaved);
    const double spill_work = allocate_registers(lowered);
    if (interleaved == 1 || (spill_work <= tuning::codegen::kMostSpillWork &&
                             lowered.operations.size() <= tuning::codegen::kMostInterleavedOperations))
      return lowered;
  }
}

class MachineCode final : public cpu::Routine {
 public:
  MachineCode(const VectorCode& code, std::shared_ptr<void> memory, size_t entry)
      : memory_(std::move(memory)),
        function_(reinterpret_cast<void (*)(cpu::Batch*)>(static_cast<char*>(memory_.get()) + entry)) {
    lanes = code.lanes;
    scratch_bytes = code.frame_vectors * cpu::kLineBytes;
  }

  void run(cpu::Batch& batch) const override { function_(&batch); }

 private:
  std::shared_ptr<void> memory_;
  void (*function_)(cpu::Batch*);
};

}  // namespace
}  // namespace x86

std::unique_ptr<cpu::Routine> cpu::make_machine_code(const Code& code, InstructionSet set) {
  const bool has_avx512 = set == InstructionSet::avx512;
  const x86::VectorCode allocated = x86::allocated_code(x86::emulate_missing(code, has_avx512), has_avx512);
  x86::Assembler assembler(has_avx512, allocated.labels);
  const size_t entry = emit_function(allocated, assembler);
  std::shared_ptr<void> memory = platform::executable_copy(assembler.getCode(), assembler.getSize());
  return memory ? std::make_unique<x86::MachineCode>(allocated, std::move(memory), entry) : nullptr;
}

}  // namespace isokern::detail::codegen
