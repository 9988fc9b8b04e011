#pragma once

#include <cstdint>
#include <vector>

#include "codegen/code.hpp"
#include "codegen/cpu/x86/assembler.hpp"

// A Code becomes machine code in four steps: emulation, lowering to operations on single vectors, allocation
// of registers, and emission.
namespace isokern::detail::codegen::x86 {

/// The number of a virtual register.
using Value = int32_t;
inline constexpr Value kNoValue = -1;

enum class Bank : uint8_t { vector, mask, constant };

/// What the allocator and the emitter must know of an operation. Operand b may be in memory and is no mask of
/// AVX-512. The others come in registers.
enum class Form : uint8_t {
  plain,
  commutative,  ///< In a and b.
  tied,         ///< The result's register starts as a.
  gather,       ///< The result's register is not c's, and kGatherMask may be overwritten.
  fma,          ///< a * b + c, as the FmaFlags in `immediate` say. It has no encoder.
  copy,         ///< Of a. It has no encoder, and alone may write a value that was written before.
  when,
  end_when,
  loop,
  end_loop,
};

enum FmaFlags : uint8_t { kNegatesSummand = 1, kNegatesProduct = 2, kIsDouble = 4 };

struct Operation {
  Encode encode = nullptr;
  Value a = kNoValue;
  Value b = kNoValue;
  Value c = kNoValue;
  int immediate = 0;
  int offset = 0;
  Form form = Form::plain;
  Value result = kNoValue;
};

/// Where a value is for all of its life.
struct Home {
  Bank bank;
  bool is_spilled = false;
  int index = -1;  ///< Of a register, of a vector in the frame, or of one among the constants.

  bool is_register() const { return bank != Bank::constant && !is_spilled; }
  bool operator==(const Home&) const = default;
};

struct VectorCode {
  bool has_avx512;
  int lanes;  ///< The elements of one turn of the outermost loop.
  std::vector<Operation> operations{};
  std::vector<Home> homes{};
  std::vector<uint32_t> constants{};
  int labels = 0;
  int frame_vectors = 1;
};

// Spilled operands pass through registers that the allocator leaves alone. Of the masks, k0 cannot select.
inline constexpr int kFirstSpare = 0;
inline constexpr int kSecondSpare = 1;
inline constexpr int kGatherMask = 2;

/// The same code without the instructions that the processor lacks.
Code emulate_missing(Code code, bool has_avx512);

inline constexpr int kMostInterleaved = 4;

/// `interleaved` vectors of elements go through each instruction together, to hide its latency.
VectorCode lower(const Code& code, bool has_avx512, int interleaved);

/// Gives each value its home, and returns the share of the work that spills add.
double allocate_registers(VectorCode& code);

/// Writes a function of a Batch*, and returns the offset of its entry.
size_t emit_function(const VectorCode& code, Assembler& x);

}  // namespace isokern::detail::codegen::x86
