#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "codegen/cpu/interpreter/loops.hpp"
#include "core/dtypes.hpp"
#include "math/cpu_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codegen/cpu/interpreter/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::codegen::cpu::HWY_NAMESPACE {
namespace {

using Flag = uint8_t;

template <class T>
HWY_INLINE T element(const char* data, int64_t index) {
  T value;
  std::memcpy(&value, data + index * sizeof(T), sizeof(T));
  return value;
}

/// The compiler vectorises the inner loop.
template <auto Rule, class Result, class... T, size_t... K>
HWY_INLINE void apply(Result (*)(T...), std::index_sequence<K...>, char* result, const LoopOperand* operands,
                      int64_t chunks) {
  const LoopOperand held[] = {operands[K]...};
  for (int64_t chunk = 0; chunk < chunks; ++chunk, result += kChunkLanes * sizeof(Result)) {
#pragma GCC ivdep
#pragma GCC unroll 4
    for (int64_t lane = 0; lane < kChunkLanes; ++lane) {
      const Result value = Rule(element<T>(held[K].data, chunk * held[K].step * kChunkLanes + lane)...);
      std::memcpy(result + lane * sizeof(Result), &value, sizeof(Result));
    }
  }
}

template <class Result, class... T>
constexpr std::index_sequence_for<T...> operands_of(Result (*)(T...)) {
  return {};
}

template <auto Rule>
void each(char* result, const LoopOperand* operands, int64_t chunks) {
  apply<Rule>(Rule, operands_of(Rule), result, operands, chunks);
}

template <class T>
void repeat_bits(char* result, const LoopOperand* operands, int64_t chunks) {
  const auto value = static_cast<T>(element<uint64_t>(operands[1].data, 0));
  for (int64_t i = 0; i < chunks * kChunkLanes; ++i) std::memcpy(result + i * sizeof(T), &value, sizeof(T));
}

template <class Index, class Stored, auto Rule>
void pick(char* result, const LoopOperand* operands, int64_t chunks) {
  const LoopOperand indices = operands[0];
  const char* table = operands[1].data;
  for (int64_t i = 0; i < chunks * kChunkLanes; ++i) {
    const auto value = Rule(element<Stored>(table, element<Index>(indices.data, i * indices.step)));
    std::memcpy(result + i * sizeof(value), &value, sizeof(value));
  }
}

// clang-format off
template <class T>
struct Rules {
  static HWY_INLINE T add(T a, T b) { return a + b; }
  static HWY_INLINE T subtract(T a, T b) { return a - b; }
  static HWY_INLINE T multiply(T a, T b) { return a * b; }
  static HWY_INLINE T multiply_high(T a, T b) { return uint64_t{a} * b >> 32; }
  static HWY_INLINE T divide(T a, T b) { return a / b; }
  static HWY_INLINE T minimum(T a, T b) { return a < b ? a : b; }
  static HWY_INLINE T maximum(T a, T b) { return a > b ? a : b; }
  static HWY_INLINE T negate(T a) { return -a; }
  static HWY_INLINE T absolute(T a) { return std::fabs(a); }
  static HWY_INLINE T sqrt(T a) { return std::sqrt(a); }
  static HWY_INLINE T fma(T a, T b, T c) { return std::fma(a, b, c); }
  static HWY_INLINE T floor(T a) { return std::floor(a); }
  static HWY_INLINE T ceil(T a) { return std::ceil(a); }
  static HWY_INLINE T trunc(T a) { return std::trunc(a); }
  static HWY_INLINE T rint(T a) { return std::rint(a); }
  static HWY_INLINE T bit_and(T a, T b) { return a & b; }
  static HWY_INLINE T bit_or(T a, T b) { return a | b; }
  static HWY_INLINE T bit_xor(T a, T b) { return a ^ b; }
  static HWY_INLINE T bit_not(T a) { return sizeof(T) == 1 ? a ^ 1 : ~a; }
  static HWY_INLINE T shift_left(T a, T b) { return a << b; }
  static HWY_INLINE T shift_right(T a, T b) { return a >> b; }
  static HWY_INLINE Flag less(T a, T b) { return a < b; }
  static HWY_INLINE Flag less_equal(T a, T b) { return a <= b; }
  static HWY_INLINE Flag equal(T a, T b) { return a == b; }
  static HWY_INLINE Flag nonzero(T a) { return a != 0; }
  static HWY_INLINE T select(Flag a, T b, T c) { return c ^ ((b ^ c) & (T{0} - a)); }
  template <class To>
  static HWY_INLINE To convert(T a) { return static_cast<To>(a); }  // NOLINT(bugprone-signed-char-misuse)
};
// clang-format on

/// Calls `visitor` with the unsigned type that holds a value's bits.
template <class Visitor>
Loop visit_bits(DType type, const Visitor& visitor) {
  if (type == DType::boolean) return visitor(Flag{});
  return info_of(type).bytes == 4 ? visitor(uint32_t{}) : visitor(uint64_t{});
}

template <class Visitor>
Loop visit_number(DType type, const Visitor& visitor) {
  return visit_dtype(type, [&]<class T>(T) -> Loop {
    if constexpr (sizeof(T) >= 4) return visitor(T{});
    refuse_dtype(type);
  });
}

template <class Stored, auto Rule>
Loop reader(Opcode opcode) {
  return opcode == Opcode::input ? each<Rule> : pick<int64_t, Stored, Rule>;
}

Loop find_reader(Opcode opcode, DType stored) {
  if (stored == DType::boolean) return reader<Flag, Rules<Flag>::nonzero>(opcode);
  if (info_of(stored).bytes == 8) return reader<uint64_t, Rules<uint64_t>::convert<uint64_t>>(opcode);
  if (info_of(stored).bytes == 4) return reader<uint32_t, Rules<uint32_t>::convert<uint32_t>>(opcode);
  if (stored == DType::int8) return reader<int8_t, Rules<int8_t>::convert<uint32_t>>(opcode);
  if (stored == DType::uint8) return reader<uint8_t, Rules<uint8_t>::convert<uint32_t>>(opcode);
  if (stored == DType::int16) return reader<int16_t, Rules<int16_t>::convert<uint32_t>>(opcode);
  return reader<uint16_t, Rules<uint16_t>::convert<uint32_t>>(opcode);
}

/// The opcodes that only move or combine bits; null for others.
template <class T>
Loop find_for_bits(Opcode opcode) {
  switch (opcode) {
    case Opcode::constant:
    case Opcode::parameter: return repeat_bits<T>;
    case Opcode::lookup: return pick<uint32_t, uint64_t, Rules<uint64_t>::convert<T>>;
    case Opcode::bit_and: return each<Rules<T>::bit_and>;
    case Opcode::bit_or: return each<Rules<T>::bit_or>;
    case Opcode::bit_xor: return each<Rules<T>::bit_xor>;
    case Opcode::bit_not: return each<Rules<T>::bit_not>;
    case Opcode::select: return each<Rules<T>::select>;
    case Opcode::bit_cast: return each<Rules<T>::template convert<T>>;
    default: return nullptr;
  }
}

template <class T>
Loop find_for_number(Opcode opcode, DType result) {
  using Own = Rules<T>;
  using Wrapping = Rules<std::conditional_t<std::is_integral_v<T>, hwy::MakeUnsigned<T>, T>>;
  switch (opcode) {
    case Opcode::add: return each<Wrapping::add>;
    case Opcode::subtract: return each<Wrapping::subtract>;
    case Opcode::multiply: return each<Wrapping::multiply>;
    case Opcode::multiply_high: return each<Rules<uint32_t>::multiply_high>;
    case Opcode::divide: return each<Own::divide>;
    case Opcode::minimum: return each<Own::minimum>;
    case Opcode::maximum: return each<Own::maximum>;
    case Opcode::less: return each<Own::less>;
    case Opcode::less_equal: return each<Own::less_equal>;
    case Opcode::equal: return each<Wrapping::equal>;
    case Opcode::convert:
      return visit_number(result, []<class To>(To) -> Loop { return each<Own::template convert<To>>; });
    default: break;
  }
  if constexpr (std::is_integral_v<T>) {
    return opcode == Opcode::shift_left ? each<Wrapping::shift_left> : each<Own::shift_right>;
  } else {
    switch (opcode) {
      case Opcode::negate: return each<Own::negate>;
      case Opcode::absolute: return each<Own::absolute>;
      case Opcode::sqrt: return each<Own::sqrt>;
      case Opcode::fma: return each<Own::fma>;
      case Opcode::floor: return each<Own::floor>;
      case Opcode::ceil: return each<Own::ceil>;
      case Opcode::trunc: return each<Own::trunc>;
      default: return each<Own::rint>;
    }
  }
}

Loop find(Opcode opcode, DType type, DType source) {
  if (opcode == Opcode::input || opcode == Opcode::gather) return find_reader(opcode, source);
  if (const Loop loop = visit_bits(type, [&]<class T>(T) { return find_for_bits<T>(opcode); })) return loop;
  return visit_number(source, [&]<class T>(T) { return find_for_number<T>(opcode, type); });
}

Loop store(DType stored) {
  if (stored == loaded_type(stored)) return find(Opcode::bit_cast, stored, stored);
  using Word = Rules<uint32_t>;
  return info_of(stored).bytes == 1 ? each<Word::convert<uint8_t>> : each<Word::convert<uint16_t>>;
}

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
constexpr InstructionSet kSet = HWY_TARGET == HWY_AVX2 ? InstructionSet::avx2 : InstructionSet::avx512;
#else
constexpr InstructionSet kSet = InstructionSet::portable;
#endif

}  // namespace

const Loops* interpreter_loops() {
  static constexpr Loops kLoops{kSet, find, store};
  return &kLoops;
}

}  // namespace isokern::detail::codegen::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail::codegen::cpu {

HWY_EXPORT(interpreter_loops);

const Loops& Loops::best() { return *HWY_DYNAMIC_DISPATCH(interpreter_loops)(); }

InstructionSet chosen_instruction_set() { return Loops::best().set; }

}  // namespace isokern::detail::codegen::cpu
#endif
