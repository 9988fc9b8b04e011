#pragma once

#include <cstdint>
#include <memory>

#include "codegen/code.hpp"
#include "codegen/executable.hpp"

namespace isokern::detail::codegen::cpu {

/// What scratch memory is aligned to.
inline constexpr int64_t kLineBytes = 64;

/// Elements that are consecutive in every array.
struct Batch {
  char* const* arrays;  ///< The inputs, then the outputs. An input that counts is one of int64.
  int64_t count;        ///< A positive multiple of Routine::lanes.
  const Table* tables;
  const uint64_t* parameters;
  char* scratch;
  Fault fault;  ///< No other thread sees it.
  /// Long loops ask now and then, and the routine returns at once if it says no.
  bool (*may_go_on)(void* context) noexcept;
  void* context;
};

/// The turns of loops between two calls of Batch::may_go_on.
inline constexpr int kTurnsBetweenPolls = 1 << 14;

/// A Code in a form that this processor runs. It knows nothing of strides, tails and threads.
class Routine {
 public:
  virtual ~Routine() = default;

  virtual void run(Batch& batch) const = 0;

  int64_t lanes = 0;          ///< A power of two.
  int64_t scratch_bytes = 0;  ///< A multiple of kLineBytes.
  int64_t slowness = 1;       ///< Its time as a multiple of that of machine code.
};

enum class InstructionSet : uint8_t { portable, avx2, avx512 };

/// That of the target which Highway chooses now.
InstructionSet chosen_instruction_set();

std::unique_ptr<Routine> make_interpreter(const Code& code);

/// For x86 alone. Null if the system refuses executable memory.
std::unique_ptr<Routine> make_machine_code(const Code& code, InstructionSet set);

}  // namespace isokern::detail::codegen::cpu
