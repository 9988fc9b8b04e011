#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isokern/dtype.hpp"

// What is done for one element, in operations that every processor has. A graph is lowered to this, and each
// back end translates it.
//
// Values are bool, int32, uint32, int64, uint64, float32 or float64. Integers wrap. Each operation on floats
// is IEEE's, rounded once to nearest, with subnormals; a back end must not contract or reorder them.
namespace isokern::detail::codegen {

/// The place of an instruction in the code, which names its value.
using Id = int32_t;
inline constexpr Id kNoId = -1;

/// The operands are a, b and c. Unless said, they have the instruction's type.
enum class Opcode : uint8_t {
  constant,   ///< The bits are `immediate`.
  parameter,  ///< The low bits of the launch's parameter number `immediate`.
  input,      ///< This element of input number `immediate`, as loaded_type() says. It is in no region.
  gather,     ///< Element a (int64) of table number `immediate`, likewise. It is always in range.
  lookup,     ///< Entry a (uint32) of Code::lookups[immediate]. It is always in range.

  add,
  subtract,
  multiply,
  multiply_high,  ///< Of uint32.
  divide,         ///< Integers truncate. They never divide by 0, nor the lowest number by -1.
  minimum,        ///< For floats b is no NaN, and is the result if a is one. Of two zeros either may come.
  maximum,

  // Of floats alone.
  negate,
  absolute,
  sqrt,
  fma,
  floor,
  ceil,
  trunc,
  rint,

  // Of integers and bool. Shifts are of integers, by less than the width, and keep the sign if there is one.
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shift_left,
  shift_right,

  // They compare two numbers of one type, and are false for a NaN.
  less,
  less_equal,
  equal,

  select,    ///< b if the bool a holds, else c.
  convert,   ///< As a cast in C++, never from or to bool. A float that no such integer holds gives any value.
  bit_cast,  ///< Between numbers of one size.

  fold_row,  ///< The Fold `immediate` of a over this element's row. It is in no region, and only CUDA takes
             ///< it.

  // Regions nest, and a value is seen only within its own. Variables carry values out of them.
  variable,  ///< Starts as a.
  read,      ///< What the variable a holds now.
  assign,    ///< Gives b to the variable a.
  when,      ///< Opens a region for the elements where a holds.
  end_when,
  loop,          ///< Opens a region that repeats. It has one break_unless, outside any inner region.
  break_unless,  ///< Elements where a does not hold go on after the loop.
  end_loop,

  fault,  ///< Where a holds, reports `immediate` and b (int64). See Fault.
};

/// The `immediate` of a division or a root whose operands are NaN or between 2^-60 and 2^60 in size, which
/// saves checks.
inline constexpr uint64_t kModerateOperands = 1;

/// A back end may also run a region for elements that are not in it, and for some past the end, if they
/// assign nothing, report nothing and keep no loop going. What is said above of operands holds for those too.
struct Instruction {
  Opcode opcode = Opcode::constant;
  DType type = DType::boolean;
  Id a = kNoId;
  Id b = kNoId;
  Id c = kNoId;
  uint64_t immediate = 0;

  auto operator<=>(const Instruction&) const = default;
};

/// How the elements of a block are combined, in the order of tree.hpp. NaN wins an extreme, and a tie keeps
/// the earlier. Only CUDA takes code that folds.
enum class Fold : uint8_t { none, sum, minimum, maximum };

struct Code {
  struct Output {
    DType dtype;  ///< As stored: the low bits of the value, and 0 or 1 for bool.
    Id value;     ///< Of its loaded_type(), and in no region.
    /// Either every output folds or none does. One that does is a number of 32 or 64 bits.
    Fold fold = Fold::none;
    /// In code that folds rows: it is the same along a row, where its strides are 0.
    bool is_per_row = false;
  };

  std::vector<Instruction> instructions;
  /// The dtypes as stored. An input without one counts: its value is its offset, an int64.
  std::vector<std::optional<DType>> inputs;
  std::vector<DType> tables;
  std::vector<Output> outputs;
  int parameters = 0;
  /// The bits of constant tables.
  std::vector<std::vector<uint64_t>> lookups;

  bool has(Opcode opcode) const;
  bool has(DType type) const;
  /// Equal for equal code alone.
  std::string fingerprint() const;
};

/// Limits of a Code, within what a CUDA launch takes as arguments.
inline constexpr int kMostArrays = 48;
inline constexpr int kMostParameters = 192;

/// The type that holds a stored element. Narrow integers are extended to 32 bits with or without their sign,
/// halves come as their bits in a uint32, and any non-zero byte is true. There are no complex numbers.
DType loaded_type(DType stored);

}  // namespace isokern::detail::codegen
