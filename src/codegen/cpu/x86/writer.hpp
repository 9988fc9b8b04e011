#pragma once

#include <array>
#include <map>
#include <span>
#include <tuple>

#include "codegen/cpu/x86/vector_code.hpp"

namespace isokern::detail::codegen::x86 {

/// The vectors that hold a value of a Code. There is one if all elements have the same value.
struct Parts {
  std::array<Value, 2 * kMostInterleaved> values{kNoValue};
  int count = 1;
  bool is_wide = false;  ///< Whether lanes have 64 bits. A bool has those of the numbers that it came from.
  bool is_uniform = true;

  Value operator[](int part) const { return values[part % count]; }

  /// The shape of the wide value that a narrow one becomes.
  Parts wide_shape() const {
    return {.count = is_uniform ? 1 : 2 * count, .is_wide = true, .is_uniform = is_uniform};
  }

  /// The first or the second of each pair of wide parts, in the shape of a narrow value.
  Parts every_other(int which) const {
    Parts narrow{.count = (count + 1) / 2, .is_uniform = is_uniform};
    for (int part = 0; part < narrow.count; ++part) narrow.values[part] = (*this)[2 * part + which];
    return narrow;
  }
};

/// Appends operations to a VectorCode. Its .cpp files hold all that depends on the instruction set.
class Writer {
 public:
  Writer(bool has_avx512, int interleaved);

  VectorCode code;

  /// With no values yet.
  Parts varying(bool is_wide) const {
    return {.count = code.lanes / words_ * (is_wide ? 2 : 1), .is_wide = is_wide, .is_uniform = false};
  }
  Bank bank_of(DType type) const {
    return type == DType::boolean && code.has_avx512 ? Bank::mask : Bank::vector;
  }
  Value new_value(Bank bank);
  void add(const Operation& operation) { code.operations.push_back(operation); }
  /// What is written within a region is not reused after it.
  void open_scope() { scopes_.emplace_back(); }
  void close_scope();

  // masks.cpp
  Parts compare(Opcode opcode, DType type, const Parts& a, const Parts& b);
  Parts combine_masks(Opcode opcode, const Parts& a, const Parts& b);
  Parts resized_mask(const Parts& mask, bool is_wide);
  Parts select(DType type, const Parts& condition, const Parts& chosen, const Parts& otherwise);
  void jump_if_none(const Parts& mask, int label);
  void report_fault(const Parts& mask, uint32_t number, const Parts& value);

  // arithmetic.cpp
  Parts unary(Opcode opcode, DType type, const Parts& a);
  Parts binary(Opcode opcode, DType type, const Parts& a, const Parts& b);
  Parts fma(int flags, const Parts& a, const Parts& b, const Parts& c);
  /// Any function of three bits, by its truth table, with AVX-512.
  Parts ternary_logic(int table, const Parts& a, const Parts& b, const Parts& c);
  /// The low or the high words of unsigned products. Asking for both costs little more.
  Parts product_words(const Parts& a, const Parts& b, bool high);
  Parts convert(DType from, DType to, const Parts& a);

  // memory.cpp
  Parts constant(DType type, uint64_t bits);
  Parts parameter(DType type, int number);
  Parts load(DType stored, int array);
  void store(DType stored, int array, Parts value);
  /// For a later turn, if the batch has one.
  void prefetch(const Code& original);
  Parts gather(DType stored, int table, const Parts& index);
  Parts lookup(DType type, const std::vector<uint64_t>& entries, const Parts& index);

 private:
  using Key = std::tuple<uintptr_t, Value, Value, Value, int>;

  Value value_of(Operation operation, Bank bank = Bank::vector);
  /// The same, unless that operation has been done already.
  Value shared_value_of(const Operation& operation, Bank bank = Bank::vector);
  /// The operation on each part of its operands, whose lanes have one width.
  Parts each(const Operation& operation, const Parts& a, const Parts& b = {}, const Parts& c = {},
             Bank bank = Bank::vector);
  /// `extend` makes a vector of 64-bit lanes from half a vector in a, and `shrink` does the opposite.
  Parts widened(const Parts& narrow, Encode extend);
  Parts narrowed(const Parts& wide, Encode shrink);
  Parts low_words(const Parts& wide);
  Parts joined(const Parts& halves);
  Parts is_positive(const Parts& words) {
    return compare(Opcode::less, DType::int32, constant(DType::int32, 0), words);
  }
  Parts lookup_words(std::span<const uint32_t> words, const Parts& index);
  Parts shuffled(const Parts& words, const Parts& order);

  /// Whole vectors, and the first one's value.
  Parts constant_words(std::vector<uint32_t> words);
  template <class Rule>
  Parts pattern(const Rule& word_at) {
    std::vector<uint32_t> words(words_);
    for (int lane = 0; lane < words_; ++lane) words[lane] = word_at(lane);
    return constant_words(std::move(words));
  }

  int words_;  // In a vector.
  std::map<std::vector<uint32_t>, Value> constants_;
  std::map<Key, Value> shared_;
  std::vector<std::vector<Key>> scopes_{1};
};

}  // namespace isokern::detail::codegen::x86
