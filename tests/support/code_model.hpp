#pragma once

#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "codegen/code.hpp"
#include "core/dtypes.hpp"

namespace isokern::testing {

/// Evaluates a Code for one element, sharing nothing with the back ends. A value is its bits, extended with
/// zeros.
class CodeModel {
 public:
  using Code = detail::codegen::Code;
  using Opcode = detail::codegen::Opcode;

  CodeModel(const Code& code, std::vector<uint64_t> parameters, std::vector<const char*> tables)
      : code_(code),
        parameters_(std::move(parameters)),
        tables_(std::move(tables)),
        partners_(code.instructions.size()),
        values_(partners_.size()) {
    std::vector<size_t> open;
    for (size_t id = 0; id < partners_.size(); ++id) {
      const Opcode opcode = code.instructions[id].opcode;
      if (opcode == Opcode::when || opcode == Opcode::loop) open.push_back(id);
      if (opcode == Opcode::break_unless) partners_[id] = open.back();
      if (opcode != Opcode::end_when && opcode != Opcode::end_loop) continue;
      partners_[id] = open.back();
      partners_[open.back()] = id;
      open.pop_back();
    }
  }

  static uint64_t load(DType stored, const char* data, int64_t index) {
    uint64_t bits = 0;
    std::memcpy(&bits, data + index * itemsize(stored), itemsize(stored));
    if (stored == DType::int8) return static_cast<uint32_t>(static_cast<int8_t>(bits));
    if (stored == DType::int16) return static_cast<uint32_t>(static_cast<int16_t>(bits));
    return stored == DType::boolean ? bits != 0 : bits;
  }

  /// Gives every value.
  const std::vector<uint64_t>& evaluate(const std::vector<uint64_t>& inputs) {
    for (size_t id = 0; id < values_.size(); ++id) {
      const detail::codegen::Instruction& each = code_.instructions[id];
      const auto value = [&](int operand) { return operand < 0 ? 0 : values_[operand]; };
      const uint64_t a = value(each.a), b = value(each.b), c = value(each.c);
      uint64_t& result = values_[id];
      switch (each.opcode) {
        case Opcode::constant: result = each.immediate; break;
        case Opcode::parameter: result = parameters_[each.immediate]; break;
        case Opcode::input: result = inputs[each.immediate]; break;
        case Opcode::gather: result = load(code_.tables[each.immediate], tables_[each.immediate], a); break;
        case Opcode::lookup: result = code_.lookups[each.immediate].at(a); break;
        case Opcode::multiply_high: result = a * b >> 32; break;
        case Opcode::bit_and: result = a & b; break;
        case Opcode::bit_or: result = a | b; break;
        case Opcode::bit_xor: result = a ^ b; break;
        case Opcode::bit_not: result = ~a; break;
        case Opcode::shift_left: result = a << b; break;
        case Opcode::select: result = a != 0 ? b : c; break;
        case Opcode::bit_cast:
        case Opcode::variable:
        case Opcode::read: result = a; break;
        case Opcode::assign: values_[each.a] = b; break;
        case Opcode::when: id = a != 0 ? id : partners_[id]; break;
        case Opcode::break_unless: id = a != 0 ? id : partners_[partners_[id]]; break;
        case Opcode::end_loop: id = partners_[id]; break;
        case Opcode::end_when:
        case Opcode::loop:
        case Opcode::fault: break;
        default:
          result = detail::visit_dtype(code_.instructions[each.a].type, [&]<class T>(T) {
            return compute(each.opcode, each.type, number<T>(a), number<T>(b), number<T>(c));
          });
      }
      result &= each.type == DType::boolean ? 1 : UINT64_MAX >> (64 - 8 * detail::info_of(each.type).bytes);
    }
    return values_;
  }

 private:
  template <class T>
  static T number(uint64_t bits) {
    T value;
    std::memcpy(&value, &bits, sizeof(T));
    return value;
  }

  template <class T>
  static uint64_t bits_of(T value) {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof(T));
    return bits;
  }

  template <class T>
  static uint64_t compute(Opcode opcode, DType type, T a, T b, T c) {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    switch (opcode) {
      case Opcode::add: return bits_of(Wrapping(a) + Wrapping(b));
      case Opcode::subtract: return bits_of(Wrapping(a) - Wrapping(b));
      case Opcode::multiply: return bits_of(Wrapping(a) * Wrapping(b));
      case Opcode::divide: return bits_of(a / b);
      case Opcode::minimum: return bits_of(a < b ? a : b);
      case Opcode::maximum: return bits_of(a > b ? a : b);
      case Opcode::less: return a < b;
      case Opcode::less_equal: return a <= b;
      case Opcode::equal: return a == b;
      case Opcode::convert: return detail::visit_dtype(type, [&]<class To>(To) { return bits_of(To(a)); });
      default: break;
    }
    if constexpr (std::is_integral_v<T>) {
      return bits_of(a >> b);
    } else {
      switch (opcode) {
        case Opcode::negate: return bits_of(-a);
        case Opcode::absolute: return bits_of(std::fabs(a));
        case Opcode::sqrt: return bits_of(std::sqrt(a));
        case Opcode::fma: return bits_of(std::fma(a, b, c));
        case Opcode::floor: return bits_of(std::floor(a));
        case Opcode::ceil: return bits_of(std::ceil(a));
        case Opcode::trunc: return bits_of(std::trunc(a));
        default: return bits_of(std::rint(a));
      }
    }
  }

  const Code& code_;
  std::vector<uint64_t> parameters_;
  std::vector<const char*> tables_;
  std::vector<size_t> partners_;  // The other end of a region, and the start of a break's loop.
  std::vector<uint64_t> values_;
};

}  // namespace isokern::testing
