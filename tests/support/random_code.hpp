#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <vector>

#include "codegen/builder.hpp"
#include "core/dtypes.hpp"

namespace isokern::testing {

/// The bits of a stored element: often small, often at an edge of its type or of a conversion.
inline uint64_t awkward_bits(DType dtype, std::mt19937_64& random) {
  const int width = 8 * static_cast<int>(itemsize(dtype));
  const uint64_t power = uint64_t{1} << random() % width;
  const uint64_t integers[] = {random(),         random() >> random() % 64,
                               random() % 9 - 4, power - random() % 2,
                               -power,           power + (power >> 24) + random() % 2};
  uint64_t bits = integers[random() % std::size(integers)];
  if (detail::is_float(dtype) && width >= 32 && random() % 8 != 0) {
    const auto whole = static_cast<double>(static_cast<int64_t>(bits));
    const double edges[] = {-0.0, HUGE_VAL, -HUGE_VAL, NAN, whole, whole, whole / 2, whole / 2};
    const double value = random() % 2 == 0 ? edges[random() % std::size(edges)]
                                           : std::ldexp(static_cast<int64_t>(random()), -60);
    bits = width == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value)) : std::bit_cast<uint64_t>(value);
  }
  return dtype == DType::boolean && random() % 2 == 0 ? 0 : bits << (64 - width) >> (64 - width);
}

/// Writes a random Code whose results are fully defined. Each value that nothing else uses goes into a
/// checksum.
class RandomCode {
 public:
  using Id = detail::codegen::Id;
  using Opcode = detail::codegen::Opcode;

  static constexpr int64_t kTableSize = 37;

  /// `stored` has the dtypes of the inputs, and also those of the tables and the outputs.
  RandomCode(uint64_t seed, const std::vector<DType>& stored) : random_(seed), stored_(stored) {
    for (const DType dtype : stored) {
      types_.push_back(detail::codegen::loaded_type(dtype));
      keep(builder_.input(dtype));
    }
    keep(builder_.input(std::nullopt));
    std::ranges::sort(types_);
    types_.erase(std::unique(types_.begin(), types_.end()), types_.end());
    for (const DType type : types_) keep(builder_.parameter(type));
    for (const DType dtype : stored) builder_.table(dtype);
    checksum_ = emit(Opcode::variable, DType::uint32, constant(DType::uint32, 0));
  }

  /// The types of the parameters.
  const std::vector<DType>& types() const { return types_; }

  detail::codegen::Code write(int statements) {
    write_block(statements, 0);
    for (const DType dtype : stored_) builder_.output(dtype, pick(detail::codegen::loaded_type(dtype)));
    observe_from(0);
    builder_.output(DType::uint32, emit(Opcode::read, DType::uint32, checksum_));
    return builder_.finish();
  }

 private:
  static constexpr int kDeepest = 3;

  struct Value {
    Id id;
    bool is_used = false;
  };

  int below(size_t limit) { return static_cast<int>(random_() % limit); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  DType any_type() { return types_[below(types_.size())]; }
  void keep(Id id) { visible_.push_back({id}); }

  Id emit(Opcode opcode, DType type, Id a = -1, Id b = -1, Id c = -1, uint64_t immediate = 0) {
    return builder_.emit({opcode, type, a, b, c, immediate});
  }
  Id with(Opcode opcode, Id a, Id b) { return emit(opcode, builder_.type_of(a), a, b); }
  Id test(Opcode opcode, Id a, Id b = -1) { return emit(opcode, DType::boolean, a, b); }
  Id constant(DType type, uint64_t bits) { return emit(Opcode::constant, type, -1, -1, -1, bits); }
  Id real(DType type, double value) {
    return constant(type, type == DType::float32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                                                 : std::bit_cast<uint64_t>(value));
  }
  uint64_t any_bits(DType type) { return type == DType::boolean ? below(2) : awkward_bits(type, random_); }
  Id or_else(Id condition, Id value, uint64_t bits) {
    const DType type = builder_.type_of(value);
    return emit(Opcode::select, type, condition, value, constant(type, bits));
  }
  Id without_nan(Id value) { return or_else(test(Opcode::equal, value, value), value, 0); }

  /// A recent value, an input, any other or a constant.
  Id pick(DType type) {
    const size_t size = visible_.size();
    for (int attempt = 0, kind = below(8); attempt < 30 && kind > 0; ++attempt) {
      const size_t near = below(std::min<size_t>(size, 24));
      Value& value = visible_[kind < 4 ? size - 1 - near : (kind < 7 ? near : below(size))];
      if (builder_.type_of(value.id) != type) continue;
      value.is_used = true;
      return value.id;
    }
    return constant(type, any_bits(type));
  }

  Id index_below(uint64_t limit) {
    const Id bits =
        with(Opcode::bit_and, pick(DType::uint32), constant(DType::uint32, std::bit_ceil(limit) - 1));
    return with(Opcode::minimum, bits, constant(DType::uint32, limit - 1));
  }

  Id converted(Id value, DType to) {
    const DType from = builder_.type_of(value);
    if (from == to) return value;
    if (detail::is_float(from) && !detail::is_float(to)) {
      const double limit = std::ldexp(1, 8 * static_cast<int>(itemsize(to)) - detail::is_signed(to));
      const Id is_above = test(Opcode::less_equal, real(from, detail::is_signed(to) ? -limit : -0.75), value);
      value =
          or_else(with(Opcode::bit_and, is_above, test(Opcode::less, value, real(from, limit))), value, 0);
    }
    return emit(Opcode::convert, to, value);
  }

  Id as_unsigned(Id value) {
    const DType type = builder_.type_of(value);
    const DType bits = itemsize(type) == 8 ? DType::uint64 : DType::uint32;
    if (type == DType::boolean) return or_else(value, constant(bits, 1), 0);
    return type == bits ? value
                        : emit(Opcode::bit_cast, bits, detail::is_float(type) ? without_nan(value) : value);
  }

  Id float_operation(DType type) {
    const Id a = pick(type), b = pick(type), c = pick(type);
    const auto maybe_negated = [&](Id value) {
      return below(3) == 0 ? emit(Opcode::negate, type, value) : value;
    };
    switch (below(6)) {
      case 0: {
        const Id factor = maybe_negated(a), other = maybe_negated(b);
        return emit(Opcode::fma, type, factor, other, maybe_negated(c));
      }
      case 1:
        return with(Opcode::add, with(one_of({Opcode::minimum, Opcode::maximum}), a, without_nan(b)),
                    real(type, 0));
      case 2: return emit(one_of({Opcode::floor, Opcode::ceil, Opcode::trunc, Opcode::rint}), type, a);
      case 3: return emit(one_of({Opcode::negate, Opcode::absolute, Opcode::sqrt}), type, a);
      default: return with(one_of({Opcode::add, Opcode::subtract, Opcode::multiply, Opcode::divide}), a, b);
    }
  }

  Id bit_operation(DType type) {
    const Id a = below(3) == 0 ? bit_operation(type) : pick(type);
    const Opcode opcode = one_of({Opcode::bit_and, Opcode::bit_or, Opcode::bit_xor, Opcode::bit_not});
    return with(opcode, a, opcode == Opcode::bit_not ? -1 : pick(type));
  }

  Id integer_operation(DType type) {
    const Id a = pick(type), b = pick(type);
    const int width = 8 * static_cast<int>(itemsize(type));
    switch (below(7)) {
      case 0: return bit_operation(type);
      case 1: {
        const Id count = below(2) == 0 ? constant(type, below(width))
                                       : with(Opcode::bit_and, b, constant(type, width - 1));
        return with(one_of({Opcode::shift_left, Opcode::shift_right}), a, count);
      }
      case 2: {
        const Id is_zero = test(Opcode::equal, b, constant(type, 0));
        const Id is_all_ones = test(Opcode::equal, b, constant(type, UINT64_MAX >> (64 - width)));
        return with(Opcode::divide, a,
                    or_else(test(Opcode::bit_not, with(Opcode::bit_or, is_zero, is_all_ones)), b, 7));
      }
      case 3: return with(one_of({Opcode::minimum, Opcode::maximum}), a, b);
      case 4:
        if (type == DType::uint32) keep(with(Opcode::multiply_high, a, b));
        return with(Opcode::multiply, a, b);
      default: return with(one_of({Opcode::add, Opcode::subtract}), a, b);
    }
  }

  Id operation() {
    const DType type = any_type(), other = any_type();
    const bool are_numbers = type != DType::boolean && other != DType::boolean;
    const int kind = below(16);
    if (kind == 0) {
      const int table = below(stored_.size());
      return emit(Opcode::gather, detail::codegen::loaded_type(stored_[table]),
                  converted(index_below(kTableSize), DType::int64), -1, -1, table);
    }
    if (kind == 1 && type != DType::boolean) {
      std::vector<uint64_t> entries(one_of({1, 5, 8, 16, 17, 32, 50, 128, 256}));
      for (uint64_t& entry : entries) entry = any_bits(type);
      return emit(Opcode::lookup, type, index_below(entries.size()), -1, -1, builder_.lookup_table(entries));
    }
    if (kind <= 3) {
      const Id condition = pick(DType::boolean), chosen = pick(type);
      return emit(Opcode::select, type, condition, chosen, pick(type));
    }
    if (kind <= 5 && type != DType::boolean) {
      const Id a = pick(type), b = pick(type);
      return test(one_of({Opcode::less, Opcode::less_equal, Opcode::equal}), a, b);
    }
    if (kind <= 8 && are_numbers) return converted(pick(other), type);
    if (kind == 9 && are_numbers && itemsize(type) == itemsize(other)) {
      const Id bits = as_unsigned(pick(other));
      return builder_.type_of(bits) == type ? bits : emit(Opcode::bit_cast, type, bits);
    }
    if (type == DType::boolean) return bit_operation(type);
    return detail::is_float(type) ? float_operation(type) : integer_operation(type);
  }

  void observe_from(size_t first) {
    Id sum = emit(Opcode::read, DType::uint32, checksum_);
    for (; visible_.size() > first; visible_.pop_back()) {
      if (visible_.back().is_used) continue;
      Id bits = as_unsigned(visible_.back().id);
      if (builder_.type_of(bits) == DType::uint64) {
        const Id high = with(Opcode::shift_right, bits, constant(DType::uint64, 32));
        bits = converted(with(Opcode::add, bits, high), DType::uint32);
      }
      const Id mixed =
          with(Opcode::bit_xor, sum, with(Opcode::shift_right, sum, constant(DType::uint32, 15)));
      sum = with(Opcode::add, with(Opcode::multiply, mixed, constant(DType::uint32, 0x9E3779B1)), bits);
    }
    with(Opcode::assign, checksum_, sum);
  }

  Id read(Id variable) { return emit(Opcode::read, builder_.type_of(variable), variable); }

  void assign(Id variable) { with(Opcode::assign, variable, pick(builder_.type_of(variable))); }

  /// A loop's limit is a constant or differs between elements.
  void write_region(int statements, int depth) {
    const size_t outer_values = visible_.size();
    const size_t outer_variables = variables_.size();
    for (const DType type : {any_type(), any_type()})
      variables_.push_back(emit(Opcode::variable, type, pick(type)));
    const bool repeats = below(2) == 0;
    if (repeats) {
      const DType type = one_of({DType::uint32, DType::int64});
      const Id limit = below(2) == 0 ? constant(type, below(4)) : converted(index_below(4), type);
      const Id counter = emit(Opcode::variable, type, constant(type, 0));
      test(Opcode::loop, -1);
      const Id turn = read(counter);
      keep(turn);
      write_block(below(4), kDeepest);
      test(Opcode::break_unless, test(Opcode::less, turn, limit));
      with(Opcode::assign, counter, with(Opcode::add, turn, constant(type, 1)));
    } else {
      test(Opcode::when, pick(DType::boolean));
    }
    write_block(statements, depth + 1);
    for (size_t k = outer_variables; k < variables_.size(); ++k) assign(variables_[k]);
    observe_from(outer_values);
    test(repeats ? Opcode::end_loop : Opcode::end_when, -1);
    for (; variables_.size() > outer_variables; variables_.pop_back()) keep(read(variables_.back()));
  }

  void write_block(int statements, int depth) {
    while (statements-- > 0) {
      const int kind = below(24);
      if (kind == 0 && depth < kDeepest) {
        const int inner = below(std::min(statements, 40) + 1);
        statements -= inner;
        write_region(inner, depth);
      } else if (kind <= 3 && !variables_.empty()) {
        const Id variable = variables_[below(variables_.size())];
        keep(read(variable));
        if (kind == 1) assign(variable);
      } else {
        keep(operation());
      }
    }
  }

  std::mt19937_64 random_;
  std::vector<DType> stored_;
  std::vector<DType> types_;
  detail::codegen::CodeBuilder builder_;
  std::vector<Value> visible_;
  std::vector<Id> variables_;
  Id checksum_;
};

}  // namespace isokern::testing
