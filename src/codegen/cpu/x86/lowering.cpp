#include <algorithm>
#include <optional>
#include <set>

#include "codegen/cpu/analysis.hpp"
#include "codegen/cpu/x86/writer.hpp"
#include "codegen/tuning.hpp"
#include "core/dtypes.hpp"

namespace isokern::detail::codegen::x86 {
namespace {

using cpu::Variation;

bool is_bitwise(Opcode opcode) { return opcode >= Opcode::bit_and && opcode <= Opcode::bit_xor; }

int apply_bitwise(Opcode opcode, int a, int b) {
  return opcode == Opcode::bit_and ? a & b : (opcode == Opcode::bit_or ? a | b : a ^ b);
}

/// Invariant values come first, and then a loop over the elements.
class Lowering {
 public:
  Lowering(const Code& code, bool has_avx512, int interleaved)
      : code_(code),
        writer_(has_avx512, interleaved),
        variations_(cpu::variations_of(code)),
        parts_(variations_.size()),
        uses_(variations_.size()) {
    for (const Instruction& each : code.instructions) {
      for (const Id operand : {each.a, each.b, each.c}) {
        if (operand != kNoId) ++uses_[operand];
      }
      if (each.opcode == Opcode::multiply_high) high_products_.insert(std::minmax(each.a, each.b));
      if (each.opcode == Opcode::select || each.opcode == Opcode::assign)
        wide_votes_ += itemsize(each.type) == 8 ? 1 : -1;
    }
  }

  VectorCode run() && {
    lower_all(true);
    const int head = open_loop();
    const size_t arrays = code_.inputs.size() + code_.outputs.size();
    if (code_.instructions.size() >= arrays * tuning::codegen::kLeastPrefetchingInstructions)
      writer_.prefetch(code_);
    lower_all(false);
    for (auto array = static_cast<int>(code_.inputs.size()); const Code::Output& output : code_.outputs)
      writer_.store(output.dtype, array++, parts_[output.value]);
    const Encode next_elements = ISOKERN_ENCODE(
        x.add(x.position, p.offset); x.cmp(x.position, x.ptr[x.batch + offsetof(cpu::Batch, count)]);
        x.jb(x.labels[p.immediate]));
    writer_.add(
        {.encode = next_elements, .immediate = head, .offset = writer_.code.lanes, .form = Form::end_loop});
    return std::move(writer_.code);
  }

 private:
  struct Region {
    Id opener = kNoId;
    std::optional<Parts> mask{};  ///< None while all elements take part.
    Id masked_from = kNoId;       ///< The innermost region that made the mask smaller.
    int head = 0;
    int exit = 0;
    Parts still_looping{};
  };

  void lower_all(bool invariants) {
    for (Id id = 0; id < std::ssize(parts_); ++id) {
      if ((variations_[id] == Variation::invariant) != invariants) continue;
      const Instruction& each = code_.instructions[id];
      each.opcode < Opcode::variable ? void(parts_[id] = compute(id, each)) : control(id, each);
    }
  }

  Parts compute(Id id, const Instruction& each) {
    const auto& [opcode, type, a, b, c, immediate] = each;
    const auto number = static_cast<int>(immediate);
    switch (opcode) {
      case Opcode::constant: return writer_.constant(type, immediate);
      case Opcode::parameter: return writer_.parameter(type, number);
      case Opcode::input: return writer_.load(code_.inputs[number].value_or(DType::int64), number);
      case Opcode::gather: return writer_.gather(code_.tables[number], number, parts_[a]);
      case Opcode::lookup: return writer_.lookup(type, code_.lookups[number], parts_[a]);
      case Opcode::multiply_high: return product_words(a, b, true);
      case Opcode::fma: return fused(a, b, c);
      case Opcode::less:
      case Opcode::less_equal:
      case Opcode::equal: return writer_.compare(opcode, code_.instructions[a].type, parts_[a], parts_[b]);
      case Opcode::select: return writer_.select(type, parts_[a], parts_[b], parts_[c]);
      case Opcode::convert: return writer_.convert(code_.instructions[a].type, type, parts_[a]);
      case Opcode::bit_cast: return parts_[a];
      default: break;
    }
    if (type == DType::boolean) return writer_.combine_masks(opcode, parts_[a], parts_[b == kNoId ? a : b]);
    if (b == kNoId) return writer_.unary(opcode, type, parts_[a]);
    if (opcode == Opcode::multiply && high_products_.contains(std::minmax(a, b)))
      return product_words(a, b, false);
    for (const auto& [inner, other] : {std::pair(a, b), std::pair(b, a)}) {
      const Instruction& first = code_.instructions[inner];
      if (writer_.code.has_avx512 && is_bitwise(opcode) && is_bitwise(first.opcode) && uses_[inner] == 1 &&
          variations_[inner] == variations_[id]) {
        uses_[id] = 0;  // It has no room for a fourth operand.
        const int table = apply_bitwise(opcode, apply_bitwise(first.opcode, 0xF0, 0xCC), 0xAA);
        return writer_.ternary_logic(table, parts_[first.a], parts_[first.b], parts_[other]);
      }
    }
    return writer_.binary(opcode, type, parts_[a], parts_[b]);
  }

  Parts product_words(Id a, Id b, bool high) {
    return writer_.product_words(parts_[std::min(a, b)], parts_[std::max(a, b)], high);
  }

  Parts fused(Id a, Id b, Id c) {
    int flags = 0;
    const auto without_sign = [&](Id id, FmaFlags flag) {
      const Instruction& operand = code_.instructions[id];
      flags ^= operand.opcode == Opcode::negate ? flag : 0;
      return parts_[operand.opcode == Opcode::negate ? operand.a : id];
    };
    const Parts first = without_sign(a, kNegatesProduct), second = without_sign(b, kNegatesProduct),
                summand = without_sign(c, kNegatesSummand);
    return writer_.fma(flags, first, second, summand);
  }

  void control(Id id, const Instruction& each) {
    Region& region = regions_.back();
    switch (each.opcode) {
      case Opcode::variable: parts_[id] = new_variable(each.type, variations_[id], parts_[each.a]); break;
      case Opcode::read: parts_[id] = read(each.type, parts_[each.a]); break;
      case Opcode::assign: {
        const DType type = code_.instructions[each.a].type;
        // Elements that were left out when the variable began will never read it.
        const bool is_masked = region.mask && region.masked_from > each.a;
        assign(parts_[each.a],
               is_masked ? writer_.select(type, *region.mask, parts_[each.b], read(type, parts_[each.a]))
                         : parts_[each.b]);
        break;
      }
      case Opcode::when:
        enter(id);
        leave_unless(parts_[each.a]);
        writer_.add({.form = Form::when});
        break;
      case Opcode::loop: begin_loop(id); break;
      case Opcode::break_unless:
        leave_unless(parts_[each.a]);
        if (region.mask && region.masked_from == region.opener) assign(region.still_looping, *region.mask);
        break;
      case Opcode::end_loop: {
        const Encode repeat =
            ISOKERN_ENCODE(x.dec(x.turns_to_poll); x.jnz(x.labels[p.immediate]); x.call(x.poll);
                           x.jnz(x.labels[p.immediate]); x.jmp(x.done); x.L(x.labels[p.offset]));
        return leave(
            {.encode = repeat, .immediate = region.head, .offset = region.exit, .form = Form::end_loop});
      }
      case Opcode::end_when: return leave({.immediate = region.exit, .form = Form::end_when});
      default:
        writer_.report_fault(within_region(parts_[each.a]), static_cast<uint32_t>(each.immediate),
                             parts_[each.b]);
    }
  }

  Parts new_variable(DType type, Variation variation, const Parts& value) {
    const bool is_wide = type == DType::boolean ? wide_votes_ > 0 : value.is_wide;
    return copy_of(
        type, variation == Variation::varying ? writer_.varying(is_wide) : Parts{.is_wide = is_wide}, value);
  }

  Parts copy_of(DType type, Parts shape, const Parts& value) {
    for (int part = 0; part < shape.count; ++part)
      shape.values[part] = writer_.new_value(writer_.bank_of(type));
    assign(shape, value);
    return shape;
  }

  /// Operations take copies, since the writer reuses what it made of a value.
  Parts read(DType type, const Parts& variable) { return copy_of(type, variable, variable); }

  void assign(const Parts& variable, const Parts& value) {
    const Parts fitting = writer_.resized_mask(value, variable.is_wide);
    for (int part = 0; part < variable.count; ++part)
      writer_.add({.a = fitting[part], .form = Form::copy, .result = variable[part]});
  }

  Parts within_region(const Parts& condition) {
    const std::optional<Parts>& mask = regions_.back().mask;
    return mask ? writer_.combine_masks(Opcode::bit_and, condition, *mask) : condition;
  }

  void enter(Id opener) {
    const Region outer = regions_.back();
    regions_.push_back({.opener = opener,
                        .mask = outer.mask,
                        .masked_from = variations_[opener] == Variation::varying ? opener : outer.masked_from,
                        .exit = writer_.code.labels++});
    writer_.open_scope();
  }

  /// A region never runs for no element, so a uniform condition needs no mask.
  void leave_unless(const Parts& condition) {
    Region& region = regions_.back();
    if (region.masked_from != region.opener) return writer_.jump_if_none(condition, region.exit);
    const Parts mask = within_region(condition);
    region.mask = mask;
    writer_.jump_if_none(mask, region.exit);
  }

  void leave(const Operation& end) {
    writer_.add(end);
    writer_.close_scope();
    regions_.pop_back();
  }

  int open_loop() {
    writer_.add({.immediate = writer_.code.labels, .form = Form::loop});
    return writer_.code.labels++;
  }

  void begin_loop(Id id) {
    enter(id);
    Region& region = regions_.back();
    const bool is_masked = region.masked_from == id;
    if (is_masked)
      region.still_looping = new_variable(DType::boolean, Variation::varying,
                                          region.mask ? *region.mask : writer_.constant(DType::boolean, 1));
    region.head = open_loop();
    if (is_masked) region.mask = read(DType::boolean, region.still_looping);
  }

  const Code& code_;
  Writer writer_;
  std::vector<Variation> variations_;
  std::vector<Parts> parts_;
  std::vector<int> uses_;
  std::set<std::pair<Id, Id>> high_products_;
  int wide_votes_ = 0;  // Masks in variables take the width of most of the values that they may select.
  std::vector<Region> regions_{1};
};

}  // namespace

VectorCode lower(const Code& code, bool has_avx512, int interleaved) {
  return Lowering(code, has_avx512, interleaved).run();
}

}  // namespace isokern::detail::codegen::x86
