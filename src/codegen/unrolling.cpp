#include "codegen/unrolling.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "codegen/builder.hpp"
#include "codegen/counted_loop.hpp"
#include "codegen/tuning.hpp"
#include "core/dtypes.hpp"

namespace isokern::detail::codegen {
namespace {

constexpr int kTurnBits = 2;
constexpr uint64_t kTurns = 1 << kTurnBits;

/// The roots of the indices whose quotients by 2 or 4 decide much of a turn's work.
std::set<Id> shared_indices(const Code& code, const CountedLoop& loop) {
  std::set<Id> roots, shared;
  for (Id id = loop.opener; id < loop.end; ++id) {
    const Instruction& each = code.instructions[id];
    if (each.opcode >= Opcode::variable || loop[id].step == 0) continue;
    const auto is_shared = [&](Id operand) {
      return operand == kNoId || loop[operand].step == 0 || shared.contains(operand);
    };
    if (is_shared(each.a) && is_shared(each.b) && is_shared(each.c)) {
      shared.insert(id);
    } else if (each.opcode == Opcode::shift_right && loop[each.b].is_constant() &&
               loop[each.b].offset <= kTurnBits) {
      Id index = each.a;
      while (!loop[index].step && code.instructions[index].opcode == Opcode::convert)
        index = code.instructions[index].a;
      if (loop[index].step.value_or(0) % kTurns == 0) continue;
      roots.insert(loop[index].root);
      shared.insert(id);
    }
  }
  const bool pays =
      std::ssize(shared) >= std::max(tuning::codegen::kLeastSharedInstructions,
                                     (loop.end - loop.opener) / tuning::codegen::kMostInstructionsPerShared);
  return pays ? roots : std::set<Id>();
}

/// Writes the code again. Ahead of such a loop goes one that takes four turns at a time, and ahead of that,
/// unless it is known to be needless, one that runs until an index is a multiple of four. The low bits of the
/// indices are then constants, and the builder finds the work that the turns have in common.
class Unroller {
 public:
  explicit Unroller(const Code& code) : code_(code), renamed_(code.instructions.size()) {}

  Code run() {
    const std::vector<Trend> outer = outer_trends(code_);
    for (Id id = 0; id < std::ssize(code_.instructions); ++id) {
      if (code_.instructions[id].opcode == Opcode::loop &&
          builder_.size() < tuning::codegen::kMostUnrolledInstructions) {
        if (const auto loop = CountedLoop::at(code_, outer, id)) write_faster_loops(*loop);
      }
      copy(id);
    }
    return builder_.finish_as(code_, renamed_);
  }

 private:
  /// A multiple of kTurns, and the rest.
  struct Split {
    Id base;
    uint64_t low;
  };

  void write_faster_loops(const CountedLoop& loop) {
    const std::set<Id> roots = shared_indices(code_, loop);
    if (roots.empty()) return;
    std::map<Id, Id> aligned;
    for (const Id root : roots) {
      if (loop[root].zeros >= kTurnBits) aligned[root] = kNoId;
    }
    if (aligned.empty()) {
      aligned[*roots.begin()] = kNoId;
      write_aligning_loop(loop, *roots.begin());
    }
    open(loop);
    const DType type = code_.instructions[loop.count].type;
    const uint64_t lowest = is_signed(type) ? uint64_t{1} << (8 * itemsize(type) - 1) : 0;
    const Id raised =
        emit({Opcode::maximum, type, renamed_[loop.bound], constant(type, lowest + kTurns - 1)});
    emit({Opcode::break_unless, DType::boolean, is_less(renamed_[loop.count], plus(raised, 1 - kTurns))});
    for (auto& [root, first] : aligned) first = renamed_[root];
    for (uint64_t turn = 0; turn < kTurns; ++turn) write_turn(loop, turn, aligned);
    emit({Opcode::end_loop});
  }

  void write_aligning_loop(const CountedLoop& loop, Id root) {
    open(loop);
    const DType type = code_.instructions[root].type;
    const Id low = emit({Opcode::bit_and, type, renamed_[root], constant(type, kTurns - 1)});
    const Id goes_on = is_less(renamed_[loop.count], renamed_[loop.bound]);
    emit({Opcode::break_unless, DType::boolean,
          emit({Opcode::bit_and, DType::boolean, goes_on, is_less(constant(type, 0), low)})});
    write_turn(loop, 0, {});
    emit({Opcode::end_loop});
  }

  /// Begins a loop with the values that have a step.
  void open(const CountedLoop& loop) {
    emit({Opcode::loop});
    for (Id id = loop.opener; id < loop.end; ++id) {
      if (loop[id].step) copy(id);
    }
  }

  /// `aligned` has the roots that are multiples of kTurns in the first turn, with their values there.
  void write_turn(const CountedLoop& loop, uint64_t turn, const std::map<Id, Id>& aligned) {
    for (Id id = loop.opener + 1; id < loop.end; ++id) {
      const Trend& trend = loop[id];
      if (const auto first = aligned.find(trend.root); first != aligned.end() && trend.step) {
        const uint64_t offset = trend.offset + turn * *trend.step;
        const Id start = as(code_.instructions[id].type, first->second);
        renamed_[id] = joined({plus(start, offset - offset % kTurns), offset % kTurns});
      } else if (id != loop.exit) {
        copy(id);
      }
    }
  }

  void copy(Id id) { renamed_[id] = simplified(with_operands(code_.instructions[id], renamed_)); }

  Id simplified(const Instruction& each) {
    const auto a = constants_.find(each.a), b = constants_.find(each.b), none = constants_.end();
    if (a != none && each.opcode == Opcode::select) return a->second != 0 ? each.b : each.c;
    if (a != none && b != none && each.opcode == Opcode::equal && !is_float(builder_.type_of(each.a)))
      return constant(DType::boolean, a->second == b->second);
    const auto found = splits_.find(each.a);
    if (found == splits_.end()) return emit(each);
    const auto [base, low] = found->second;
    if (each.opcode == Opcode::convert && !is_float(each.type)) return joined({as(each.type, base), low});
    if (b != none && each.opcode == Opcode::bit_and && b->second < kTurns)
      return constant(each.type, low & b->second);
    if (b != none && each.opcode == Opcode::shift_right)
      return emit({each.opcode, each.type, plus(base, low >> b->second << b->second), each.b});
    return emit(each);
  }

  Id emit(const Instruction& each) {
    if (each.opcode == Opcode::constant) return constant(each.type, each.immediate);
    return builder_.emit(each);
  }

  Id constant(DType type, uint64_t bits) {
    if (itemsize(type) < 8) bits &= UINT32_MAX;
    const Id id = builder_.emit({.type = type, .immediate = bits});
    constants_[id] = bits;
    return id;
  }

  Id is_less(Id a, Id b) { return emit({Opcode::less, DType::boolean, a, b}); }

  Id as(DType type, Id value) {
    return builder_.type_of(value) == type ? value : emit({Opcode::convert, type, value});
  }

  Id plus(Id value, uint64_t offset) {
    const DType type = builder_.type_of(value);
    return offset == 0 ? value : emit({Opcode::add, type, value, constant(type, offset)});
  }

  Id joined(Split split) {
    const Id id = plus(split.base, split.low);
    splits_[id] = split;
    return id;
  }

  const Code& code_;
  CodeBuilder builder_;
  std::vector<Id> renamed_;
  // By their new names.
  std::map<Id, uint64_t> constants_;
  std::map<Id, Split> splits_;
};

}  // namespace

Code share_between_turns(Code code) {
  return code.has(Opcode::loop) ? Unroller(code).run() : std::move(code);
}

}  // namespace isokern::detail::codegen
