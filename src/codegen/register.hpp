#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "codegen/builder.hpp"
#include "isokern/detail/math/primitives.hpp"

// The twins of primitives.hpp, which write instructions into the thread's CodeBuilder.
namespace isokern::detail::math {

using codegen::Opcode;

template <class T>
uint64_t constant_bits(T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value;
  } else {
    return bit_cast<BitsOf<T>>(value);
  }
}

/// A value of the code that is being written. T is bool, or an integer or a float of 32 or 64 bits.
template <class T>
class Register {
 public:
  using Test = Register<bool>;

  Register() = default;
  /// A constant. One that plain arithmetic would not take as a T is refused, since the bits would differ.
  template <Plain Given>
    requires(std::is_same_v<Given, T> ||
             (!std::is_same_v<T, bool> && std::is_same_v<decltype(T() + Given()), T>))
  Register(Given value)
      : Register(emit(Opcode::constant, kNone, kNone, kNone, constant_bits(static_cast<T>(value)))) {}

  static Register named(codegen::Id id) {
    Register value;
    value.id_ = id;
    return value;
  }

  static Register emit(Opcode opcode, codegen::Id a, codegen::Id b = kNone, codegen::Id c = kNone,
                       uint64_t immediate = 0) {
    return named(codegen::CodeBuilder::current().emit({opcode, dtype_of<T>(), a, b, c, immediate}));
  }

  codegen::Id id() const { return id_; }

  friend Register operator+(Register a, Register b) { return emit(Opcode::add, a.id_, b.id_); }
  friend Register operator-(Register a, Register b) { return emit(Opcode::subtract, a.id_, b.id_); }
  friend Register operator*(Register a, Register b) { return emit(Opcode::multiply, a.id_, b.id_); }
  friend Register operator/(Register a, Register b) { return emit(Opcode::divide, a.id_, b.id_); }
  friend Register operator&(Register a, Register b) { return emit(Opcode::bit_and, a.id_, b.id_); }
  friend Register operator|(Register a, Register b) { return emit(Opcode::bit_or, a.id_, b.id_); }
  friend Register operator^(Register a, Register b) { return emit(Opcode::bit_xor, a.id_, b.id_); }
  friend Register operator<<(Register a, Register b) { return emit(Opcode::shift_left, a.id_, b.id_); }
  friend Register operator>>(Register a, Register b) { return emit(Opcode::shift_right, a.id_, b.id_); }
  friend Register operator&&(Register a, Register b) { return a & b; }
  friend Register operator||(Register a, Register b) { return a | b; }
  friend Register operator~(Register a) { return emit(Opcode::bit_not, a.id_); }
  friend Register operator!(Register a) { return ~a; }
  friend Register operator-(Register a) {
    return std::is_floating_point_v<T> ? emit(Opcode::negate, a.id_) : T() - a;
  }

  friend Test operator<(Register a, Register b) { return Test::emit(Opcode::less, a.id_, b.id_); }
  friend Test operator<=(Register a, Register b) { return Test::emit(Opcode::less_equal, a.id_, b.id_); }
  friend Test operator>(Register a, Register b) { return b < a; }
  friend Test operator>=(Register a, Register b) { return b <= a; }
  friend Test operator==(Register a, Register b) {
    return std::is_same_v<T, bool> ? !(a != b) : Test::emit(Opcode::equal, a.id_, b.id_);
  }
  friend Test operator!=(Register a, Register b) {
    return std::is_same_v<T, bool> ? Test::emit(Opcode::bit_xor, a.id_, b.id_) : !(a == b);
  }

  friend Register at_most(Register value, Register bound) {
    return emit(Opcode::minimum, value.id_, bound.id_);
  }
  friend Register at_least(Register value, Register bound) {
    return emit(Opcode::maximum, value.id_, bound.id_);
  }
  friend Register moderate_quotient(Register a, Register b) {
    return emit(Opcode::divide, a.id_, b.id_, kNone, codegen::kModerateOperands);
  }
  friend Register moderate_root(Register a) {
    return emit(Opcode::sqrt, a.id_, kNone, kNone, codegen::kModerateOperands);
  }
  friend Register multiply_high(Register a, Register b) { return emit(Opcode::multiply_high, a.id_, b.id_); }
  friend Register fma(Register a, Register b, Register c) { return emit(Opcode::fma, a.id_, b.id_, c.id_); }
  friend Register fabs(Register a) { return emit(Opcode::absolute, a.id_); }
  friend Register sqrt(Register a) { return emit(Opcode::sqrt, a.id_); }
  friend Register floor(Register a) { return emit(Opcode::floor, a.id_); }
  friend Register ceil(Register a) { return emit(Opcode::ceil, a.id_); }
  friend Register trunc(Register a) { return emit(Opcode::trunc, a.id_); }
  friend Register rint(Register a) { return emit(Opcode::rint, a.id_); }

 private:
  static constexpr codegen::Id kNone = codegen::kNoId;

  codegen::Id id_ = kNone;
};

template <class A, class B>
  requires std::is_same_v<NumberOf<A>, NumberOf<B>>
Register<NumberOf<A>> where(Register<bool> condition, A chosen, B otherwise) {
  using Result = Register<NumberOf<A>>;
  const Result first = chosen;
  return Result::emit(Opcode::select, condition.id(), first.id(), Result(otherwise).id());
}

template <class To, class T>
Register<To> convert(Register<T> value) {
  return std::is_same_v<To, T> ? Register<To>::named(value.id())
                               : Register<To>::emit(Opcode::convert, value.id());
}

template <class To, class T>
Register<To> reinterpret(Register<T> value) {
  static_assert(sizeof(To) == sizeof(T));
  return std::is_same_v<To, T> ? Register<To>::named(value.id())
                               : Register<To>::emit(Opcode::bit_cast, value.id());
}

template <class T, size_t N>
Register<T> lookup(const T (&table)[N], Register<uint32_t> index) {
  std::vector<uint64_t> entries;
  for (const T entry : table) entries.push_back(constant_bits(entry));
  return Register<T>::emit(Opcode::lookup, index.id(), codegen::kNoId, codegen::kNoId,
                           codegen::CodeBuilder::current().lookup_table(entries));
}

/// The variables that carry some registers through a region.
template <class... T>
class Carried {
 public:
  explicit Carried(Register<T>... values) : ids_{Register<T>::emit(Opcode::variable, values.id()).id()...} {}

  void read(Register<T>&... values) const {
    [[maybe_unused]] auto id = ids_.begin();
    ((values = Register<T>::emit(Opcode::read, *id++)), ...);
  }

  void assign(Register<T>... values) const {
    [[maybe_unused]] auto id = ids_.begin();
    (Register<T>::emit(Opcode::assign, *id++, values.id()), ...);
  }

 private:
  std::array<codegen::Id, sizeof...(T)> ids_;
};

template <class Body, class... T>
void only_if(Register<bool> condition, const Body& body, Register<T>&... changed) {
  const Carried carried(changed...);
  Register<bool>::emit(Opcode::when, condition.id());
  body();
  carried.assign(changed...);
  Register<bool>::emit(Opcode::end_when, codegen::kNoId);
  carried.read(changed...);
}

template <class Test, class Body, class First, class... T>
void repeat_while(const Test& test, const Body& body, Register<First>& first, Register<T>&... changed) {
  const Carried carried(first, changed...);
  Register<bool>::emit(Opcode::loop, codegen::kNoId);
  carried.read(first, changed...);
  Register<bool>::emit(Opcode::break_unless, test().id());
  body();
  carried.assign(first, changed...);
  Register<bool>::emit(Opcode::end_loop, codegen::kNoId);
  carried.read(first, changed...);
}

}  // namespace isokern::detail::math
