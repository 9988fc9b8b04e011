#include "codegen/cuda/body.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "codegen/cuda/arguments.hpp"
#include "core/dtypes.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::codegen::ptx {
namespace {

std::string conversion(DType to, DType from) {
  const char* rounding = "";
  if (is_float(to) && (!is_float(from) || itemsize(from) > itemsize(to))) rounding = ".rn";
  if (!is_float(to) && is_float(from)) rounding = ".rzi";
  return fmt::format("cvt{}.{}.{}", rounding, arithmetic_type(to), arithmetic_type(from));
}

/// The one instruction for an opcode whose first operand is of type `from`. Naming the rounding keeps the
/// driver from contracting, and without `.ftz` subnormals stay.
std::string mnemonic(Opcode opcode, DType type, DType from) {
  const auto typed = [&](std::string_view name) { return fmt::format("{}.{}", name, arithmetic_type(from)); };
  const auto on_bits = [&](std::string_view name) { return fmt::format("{}.{}", name, bits_type(type)); };
  const bool rounds = is_float(type);
  switch (opcode) {
    case Opcode::add: return typed(rounds ? "add.rn" : "add");
    case Opcode::subtract: return typed(rounds ? "sub.rn" : "sub");
    case Opcode::multiply: return typed(rounds ? "mul.rn" : "mul.lo");
    case Opcode::divide: return typed(rounds ? "div.rn" : "div");
    case Opcode::minimum: return typed("min");
    case Opcode::maximum: return typed("max");
    case Opcode::negate: return typed("neg");
    case Opcode::absolute: return typed("abs");
    case Opcode::sqrt: return typed("sqrt.rn");
    case Opcode::fma: return typed("fma.rn");
    case Opcode::floor: return typed(typed("cvt.rmi"));
    case Opcode::ceil: return typed(typed("cvt.rpi"));
    case Opcode::trunc: return typed(typed("cvt.rzi"));
    case Opcode::rint: return typed(typed("cvt.rni"));
    case Opcode::bit_and: return on_bits("and");
    case Opcode::bit_or: return on_bits("or");
    case Opcode::bit_xor: return on_bits("xor");
    case Opcode::bit_not: return on_bits("not");
    case Opcode::shift_left: return on_bits("shl");
    case Opcode::shift_right: return typed("shr");
    case Opcode::less: return typed("setp.lt");
    case Opcode::less_equal: return typed("setp.le");
    case Opcode::equal: return typed("setp.eq");
    case Opcode::convert: return type == from ? on_bits("mov") : conversion(type, from);
    case Opcode::bit_cast:
    case Opcode::variable:
    case Opcode::read: return on_bits("mov");
    default:
      throw BackendError(fmt::format("PTX has no instruction for opcode {}", static_cast<int>(opcode)));
  }
}

/// Outside regions the elements advance together, and what is the same for all is computed once. A region is
/// written for one element after the other, so that it can branch.
class BodyWriter {
 public:
  BodyWriter(Text& text, const Code& code, int elements, const std::vector<Regs>& inputs)
      : text_(text),
        code_(code),
        layout_(code),
        elements_(elements),
        inputs_(inputs),
        values_(code.instructions.size(), Regs(elements)) {
    for (const Instruction& each : code.instructions) {
      if (each.opcode == Opcode::multiply_high) wide_factors_.emplace(std::minmax(each.a, each.b));
    }
  }

  std::vector<Regs> write(const RowFold& fold) {
    for (Id id = 0; id < std::ssize(code_.instructions); ++id) {
      if (at(id).opcode == Opcode::fold_row) {
        std::ranges::fill(values_[id], fold(at(id), values_[at(id).a]));
        continue;
      }
      if (is_same_for_all(at(id))) {
        std::ranges::fill(values_[id], value_of(at(id), 0));
        continue;
      }
      const std::string skipped = text_.new_label();
      if (at(id).opcode == Opcode::when || at(id).opcode == Opcode::fault) skip_unless_any(at(id).a, skipped);
      Id last = id;
      for (int element = 0; element < elements_; ++element) last = write_statement(id, element);
      if (at(id).opcode == Opcode::when || at(id).opcode == Opcode::fault) text_.place(skipped);
      id = last;
    }
    std::vector<Regs> outputs;
    outputs.reserve(code_.outputs.size());
    for (const Code::Output& output : code_.outputs) outputs.push_back(values_[output.value]);
    return outputs;
  }

 private:
  const Instruction& at(Id id) const { return code_.instructions[id]; }

  bool is_same_for_all(const Instruction& each) const {
    const auto is_shared = [&](Id id) { return id == kNoId || values_[id].front() == values_[id].back(); };
    return each.opcode < Opcode::variable && each.opcode != Opcode::input && is_shared(each.a) &&
           is_shared(each.b) && is_shared(each.c);
  }

  void skip_unless_any(Id condition, const std::string& label) {
    if (elements_ == 1) return;
    Reg any = values_[condition][0];
    for (int element = 1; element < elements_; ++element)
      any = text_.compute(DType::boolean, "or.pred", any, values_[condition][element]);
    text_.line("@!{} bra {}", any, label);
  }

  /// Writes an instruction, or the whole region that it opens. Returns the last instruction of that.
  Id write_statement(Id id, int element) {
    const Instruction& each = at(id);
    switch (each.opcode) {
      case Opcode::when:
      case Opcode::loop: return write_region(id, element);
      case Opcode::assign:
        text_.line("mov.{} {}, {}", bits_type(at(each.a).type), values_[each.a][element],
                   values_[each.b][element]);
        break;
      case Opcode::fault: report(values_[each.a][element], each.immediate, values_[each.b][element]); break;
      default: values_[id][element] = value_of(each, element);
    }
    return id;
  }

  Id write_region(Id opening, int element) {
    const std::string start = text_.new_label();
    const std::string end = text_.new_label();
    text_.place(start);
    for (Id id = opening;; ++id) {
      const Opcode opcode = at(id).opcode;
      if (opcode == Opcode::end_when || opcode == Opcode::end_loop) {
        if (opcode == Opcode::end_loop) text_.line("bra {}", start);
        text_.place(end);
        return id;
      }
      if (opcode == Opcode::break_unless || (id == opening && opcode == Opcode::when)) {
        text_.line("@!{} bra {}", values_[at(id).a][element], end);
      } else if (id != opening) {
        id = write_statement(id, element);
      }
    }
  }

  void report(const Reg& condition, uint64_t code, const Reg& value) {
    const std::string done = text_.new_label();
    text_.line("@!{} bra {}", condition, done);
    const Reg fault = text_.argument(DType::uint64, offsetof(Header, fault));
    const Reg was_taken = text_.compute(DType::uint32, "atom.global.exch.b32",
                                        fmt::format("[{}+{}]", fault, offsetof(Fault, is_taken)), 1);
    const Reg is_first = text_.compute(DType::boolean, "setp.eq.u32", was_taken, 0);
    text_.line("@{} st.global.u32 [{}+{}], {}", is_first, fault, offsetof(Fault, code), code);
    text_.line("@{} st.global.u64 [{}+{}], {}", is_first, fault, offsetof(Fault, value), value);
    text_.place(done);
  }

  Reg value_of(const Instruction& each, int element) {
    const DType type = each.type;
    Regs operands;
    for (const Id operand : {each.a, each.b, each.c}) {
      if (operand != kNoId) operands.push_back(values_[operand][element]);
    }
    switch (each.opcode) {
      case Opcode::constant:
        return text_.compute(type, fmt::format("mov.{}", bits_type(type)), literal(each));
      case Opcode::parameter: return text_.argument(type, layout_.parameter(each.immediate));
      case Opcode::input: return inputs_[each.immediate][element];
      case Opcode::gather: return gather(each.immediate, operands[0]);
      case Opcode::lookup: return lookup(each.immediate, type, operands[0]);
      case Opcode::multiply:
      case Opcode::multiply_high:
        if (wide_factors_.contains(std::minmax(each.a, each.b))) return half_of_product(each, element);
        break;
      case Opcode::divide:
        if (type == DType::float32 && each.immediate == kModerateOperands)
          return moderate_quotient(operands[0], operands[1]);
        break;
      case Opcode::sqrt:
        if (type == DType::float32 && each.immediate == kModerateOperands) return moderate_root(operands[0]);
        break;
      case Opcode::less:
      case Opcode::less_equal:
        if (is_float(at(each.a).type)) return float_order(each, operands[0], operands[1]);
        break;
      case Opcode::select: return select(type, operands[0], operands[1], operands[2]);
      case Opcode::shift_left:
      case Opcode::shift_right:
        if (itemsize(at(each.b).type) == 8)
          operands[1] = text_.compute(DType::uint32, "cvt.u32.u64", operands[1]);
        break;
      default: break;
    }
    return text_.compute(type, mnemonic(each.opcode, type, at(each.a).type),
                         fmt::to_string(fmt::join(operands, ", ")));
  }

  static std::string literal(const Instruction& constant) {
    return fmt::format("{:#x}",
                       itemsize(constant.type) == 8 ? constant.immediate : constant.immediate & UINT32_MAX);
  }

  /// The driver then gets both halves from one instruction, which it does not from `mul.hi` and `mul.lo`.
  Reg half_of_product(const Instruction& each, int element) {
    const auto [a, b] = std::minmax(each.a, each.b);
    const auto [low, high] =
        text_.split(text_.compute(DType::uint64, "mul.wide.u32", values_[a][element], values_[b][element]));
    return each.opcode == Opcode::multiply ? low : high;
  }

  /// The opposite of the opposite, since CUDA 13.0 takes `|x| >= 0` and its like to hold for a NaN too.
  Reg float_order(const Instruction& each, const Reg& a, const Reg& b) {
    const std::string opposite = fmt::format("setp.{}.{}", each.opcode == Opcode::less ? "geu" : "gtu",
                                             arithmetic_type(at(each.a).type));
    return text_.compute(DType::boolean, "not.pred", text_.compute(DType::boolean, opposite, a, b));
  }

  template <class... Operands>
  Reg single(std::string_view name, const Operands&... operands) {
    return text_.compute(DType::float32, fmt::format("{}.f32", name), operands...);
  }

  // The steps of `div.rn` and `sqrt.rn`, without their branches for extreme exponents.
  Reg moderate_quotient(const Reg& dividend, const Reg& divisor) {
    const Reg negated = single("neg", divisor);
    const Reg rough = single("rcp.approx.ftz", divisor);
    const Reg reciprocal = single("fma.rn", rough, single("fma.rn", negated, rough, "1.0"), rough);
    const Reg quotient = single("mul.rn", dividend, reciprocal);
    return single("fma.rn", reciprocal, single("fma.rn", negated, quotient, dividend), quotient);
  }

  Reg moderate_root(const Reg& square) {
    const Reg reciprocal = single("rsqrt.approx.ftz", square);
    const Reg root = single("mul.rn", square, reciprocal);
    const Reg rest = single("fma.rn", single("neg", root), root, square);
    return single("fma.rn", rest, single("mul.rn", reciprocal, "0.5"), root);
  }

  Reg select(DType type, const Reg& condition, const Reg& chosen, const Reg& otherwise) {
    if (type != DType::boolean)
      return text_.compute(type, fmt::format("selp.{}", bits_type(type)), chosen, otherwise, condition);
    const Reg differs = text_.compute(type, "xor.pred", chosen, otherwise);
    return text_.compute(type, "xor.pred", otherwise, text_.compute(type, "and.pred", condition, differs));
  }

  Reg gather(size_t table, const Reg& index) {
    const DType stored = code_.tables[table];
    const Reg base = text_.argument(DType::uint64, layout_.table(table));
    const Reg address = text_.compute(DType::uint64, "mad.lo.u64", index, itemsize(stored), base);
    return text_.from_raw(stored, text_.load(stored, address, "", "global.nc"));
  }

  /// The table is in global memory, since constant memory serves a warp's different entries one by one.
  Reg lookup(size_t table, DType type, const Reg& index) {
    const int64_t bytes = itemsize(type);
    const std::string name = fmt::format("lookup{}_{}", table, bytes);
    if (declared_.insert(name).second) {
      const std::vector<uint64_t>& entries = code_.lookups[table];
      text_.declare(fmt::format(".global .align 8 .b{} {}[{}] = {{{:#x}}}", 8 * bytes, name, entries.size(),
                                fmt::join(entries, ", ")));
    }
    const Reg base = text_.compute(DType::uint64, "mov.u64", name);
    const Reg address = text_.compute(DType::uint64, "mad.wide.u32", index, bytes, base);
    return text_.from_raw(type, text_.load(type, address, "", "global.nc"));
  }

  Text& text_;
  const Code& code_;
  ArgumentLayout layout_;
  int elements_;
  const std::vector<Regs>& inputs_;
  std::vector<Regs> values_;
  std::set<std::string> declared_;
  std::set<std::pair<Id, Id>> wide_factors_;
};

}  // namespace

std::vector<Regs> write_body(Text& text, const Code& code, int elements, const std::vector<Regs>& inputs,
                             const RowFold& fold) {
  return BodyWriter(text, code, elements, inputs).write(fold);
}

}  // namespace isokern::detail::codegen::ptx
