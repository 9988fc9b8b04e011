#include <algorithm>
#include <utility>

#include "codegen/cpu/x86/vector_code.hpp"
#include "codegen/register.hpp"
#include "core/dtypes.hpp"

namespace isokern::detail::codegen::x86 {
namespace {

using math::convert, math::Register, math::reinterpret, math::where;
using Word = Register<uint64_t>;
using Real = Register<double>;

constexpr uint64_t kLowHalf = 0xFFFFFFFF;
constexpr uint64_t kSignBit = uint64_t{1} << 63;

/// A float64 quotient is a little too small, and that of the remainder leaves at most 1 to add.
Word unsigned_quotient(Word a, Word b) {
  const Real reciprocal = (1 - 0x1p-50) / convert<double>(b);
  Word quotient = convert<uint64_t>(convert<double>(a) * reciprocal);
  quotient = quotient + convert<uint64_t>(convert<double>(a - quotient * b) * reciprocal);
  return where(a - quotient * b < b, quotient, quotient + 1);
}

/// The divisor's reciprocal can be computed ahead, if it is invariant.
template <class T>
Register<T> quotient_of(Register<T> a, Register<T> b) {
  if constexpr (sizeof(T) == 4) {
    // The excess makes up for rounding, and is too small to reach the next integer.
    return convert<T>(convert<double>(a) * ((1 + 0x1p-40) / convert<double>(b)));
  } else if constexpr (std::is_unsigned_v<T>) {
    return unsigned_quotient(a, b);
  } else {
    const auto magnitude = [](Register<T> value) {
      return convert<uint64_t>(where(value < 0, -value, value));
    };
    const Register<T> quotient = convert<T>(unsigned_quotient(magnitude(a), magnitude(b)));
    return where((a ^ b) < 0, -quotient, quotient);
  }
}

/// Exact for fewer than 2^52 units.
Real offset_by(double power, Word units) { return reinterpret<double>(units | math::constant_bits(power)); }

template <class To, class T>
Register<To> integer_to_float(Register<T> value) {
  const Word bits = convert<uint64_t>(value);
  if constexpr (sizeof(T) == 4 && sizeof(To) == 4) {
    const auto part = [](Register<T> half) { return convert<To>(convert<int32_t>(half)); };
    return fma(part(value >> 16), 0x1p16F, part(value & 0xFFFF));
  } else if constexpr (sizeof(T) == 4) {
    return offset_by(0x1p52, bits) - 0x1p52;
  } else if constexpr (sizeof(To) == 8) {
    constexpr uint64_t kBias = std::is_signed_v<T> ? kSignBit : 0;
    return offset_by(0x1p84, (bits ^ kBias) >> 32) - (0x1p84 + kBias + 0x1p52) +
           offset_by(0x1p52, bits & kLowHalf);
  } else {
    // The bits that a float64 lacks become one, so that the number is rounded just once.
    constexpr uint64_t kLost = 0x7FF;
    const Word sticky = (bits | ((bits & kLost) + kLost)) & ~kLost;
    const Word significant = std::is_signed_v<T> ? (bits + (uint64_t{1} << 53)) >> 54 : bits >> 53;
    return convert<To>(convert<double>(convert<T>(where(significant == 0, bits, sticky))));
  }
}

template <class To>
Register<To> float_to_integer(Real value) {
  const auto low_bits = [](Real whole) { return reinterpret<uint64_t>(whole + 0x1.8p52); };
  const Real whole = trunc(value);
  if constexpr (sizeof(To) == 4) return convert<To>(low_bits(whole));
  const Real high = floor(whole * 0x1p-32);
  return convert<To>((low_bits(high) << 32) | (low_bits(fma(high, -0x1p32, whole)) & kLowHalf));
}

bool is_missing(const Instruction& each, DType source, bool has_avx512) {
  if (each.opcode == Opcode::divide) return !is_float(source);
  if (has_avx512) return false;
  const bool is_long = source == DType::int64 || source == DType::uint64;
  switch (each.opcode) {
    case Opcode::minimum:
    case Opcode::maximum: return is_long;
    case Opcode::shift_right: return source == DType::int64;
    case Opcode::less: return !is_signed(source);
    case Opcode::less_equal: return !is_float(source);
    case Opcode::convert:
      return is_float(source) != is_float(each.type) && source != DType::int32 && each.type != DType::int32;
    default: return false;
  }
}

template <class T>
Id emulate_for_integers(const Instruction& each) {
  using Signed = std::make_signed_t<T>;
  const auto a = Register<T>::named(each.a), b = Register<T>::named(each.b);
  const auto ordered = [](Register<T> value) {
    return convert<Signed>(value) ^ std::numeric_limits<Signed>::min();
  };
  switch (each.opcode) {
    case Opcode::divide: return quotient_of(a, b).id();
    case Opcode::minimum: return where(a < b, a, b).id();
    case Opcode::maximum: return where(a < b, b, a).id();
    case Opcode::less: return (ordered(a) < ordered(b)).id();
    case Opcode::less_equal: return (!(b < a)).id();
    case Opcode::shift_right: {
      const Word sign = Word(kSignBit) >> convert<uint64_t>(b);
      return convert<T>(((convert<uint64_t>(a) >> convert<uint64_t>(b)) ^ sign) - sign).id();
    }
    default:
      return each.type == DType::float32 ? integer_to_float<float>(a).id() : integer_to_float<double>(a).id();
  }
}

Id emulate(const Instruction& each, DType source) {
  if (source == DType::int32) return emulate_for_integers<int32_t>(each);
  if (source == DType::uint32) return emulate_for_integers<uint32_t>(each);
  if (source == DType::int64) return emulate_for_integers<int64_t>(each);
  if (source == DType::uint64) return emulate_for_integers<uint64_t>(each);
  const Real value =
      source == DType::float64 ? Real::named(each.a) : convert<double>(Register<float>::named(each.a));
  if (each.type == DType::uint32) return float_to_integer<uint32_t>(value).id();
  return each.type == DType::int64 ? float_to_integer<int64_t>(value).id()
                                   : float_to_integer<uint64_t>(value).id();
}

}  // namespace

Code emulate_missing(Code code, bool has_avx512) {
  const auto source_of = [&](const Instruction& each) {
    return each.a == kNoId ? each.type : code.instructions[each.a].type;
  };
  const auto lacks = [&](const Instruction& each) { return is_missing(each, source_of(each), has_avx512); };
  // An emulation may use instructions that need one in turn.
  while (std::ranges::any_of(code.instructions, lacks)) {
    CodeBuilder builder;
    std::vector<Id> renamed;
    for (const Instruction& old : code.instructions) {
      const Instruction each = with_operands(old, renamed);
      renamed.push_back(lacks(old) ? emulate(each, source_of(old)) : builder.emit(each));
    }
    code = builder.finish_as(code, renamed);
  }
  return code;
}

}  // namespace isokern::detail::codegen::x86
