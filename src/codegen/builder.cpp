#include "codegen/builder.hpp"

#include <algorithm>
#include <utility>

namespace isokern::detail::codegen {
namespace {

thread_local CodeBuilder* current_builder = nullptr;

bool is_pure(Opcode opcode) { return opcode < Opcode::variable; }

}  // namespace

Instruction with_operands(Instruction instruction, const std::vector<Id>& renamed) {
  for (Id* operand : {&instruction.a, &instruction.b, &instruction.c}) {
    if (*operand != kNoId) *operand = renamed[*operand];
  }
  return instruction;
}

CodeBuilder::CodeBuilder() : outer_(std::exchange(current_builder, this)) {}

CodeBuilder::~CodeBuilder() { current_builder = outer_; }

CodeBuilder& CodeBuilder::current() { return *current_builder; }

Id CodeBuilder::emit(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  const auto id = static_cast<Id>(size());
  if (is_pure(opcode)) {
    for (const auto& known : regions_) {
      if (const auto found = known.find(instruction); found != known.end()) return found->second;
    }
    regions_.back().emplace(instruction, id);
  }
  if (opcode == Opcode::when || opcode == Opcode::loop) regions_.emplace_back();
  if (opcode == Opcode::end_when || opcode == Opcode::end_loop) regions_.pop_back();
  code_.instructions.push_back(instruction);
  return id;
}

Id CodeBuilder::input(std::optional<DType> stored) {
  code_.inputs.push_back(stored);
  return emit({.opcode = Opcode::input,
               .type = loaded_type(stored.value_or(DType::int64)),
               .immediate = code_.inputs.size() - 1});
}

Id CodeBuilder::parameter(DType type) {
  return emit(
      {.opcode = Opcode::parameter, .type = type, .immediate = static_cast<uint64_t>(code_.parameters++)});
}

uint64_t CodeBuilder::table(DType stored) {
  code_.tables.push_back(stored);
  return code_.tables.size() - 1;
}

uint64_t CodeBuilder::lookup_table(const std::vector<uint64_t>& entries) {
  const auto place = static_cast<size_t>(std::ranges::find(code_.lookups, entries) - code_.lookups.begin());
  if (place == code_.lookups.size()) code_.lookups.push_back(entries);
  return place;
}

Code CodeBuilder::finish() {
  const std::vector<Instruction> all = std::exchange(code_.instructions, {});
  std::vector<bool> is_used(all.size());
  for (const Code::Output& output : code_.outputs) is_used[output.value] = true;
  for (size_t id = all.size(); id-- > 0;) {
    if (!is_pure(all[id].opcode) && all[id].opcode != Opcode::read) is_used[id] = true;
    for (const Id operand : {all[id].a, all[id].b, all[id].c}) {
      if (is_used[id] && operand != kNoId) is_used[operand] = true;
    }
  }
  std::vector<Id> renamed(all.size());
  for (size_t id = 0; id < all.size(); ++id) {
    if (!is_used[id]) continue;
    renamed[id] = static_cast<Id>(size());
    code_.instructions.push_back(with_operands(all[id], renamed));
  }
  for (Code::Output& output : code_.outputs) output.value = renamed[output.value];
  return std::move(code_);
}

Code CodeBuilder::finish_as(const Code& original, const std::vector<Id>& renamed) {
  std::vector<Instruction> written = std::move(code_.instructions);
  code_ = original;
  code_.instructions = std::move(written);
  for (Code::Output& output : code_.outputs) output.value = renamed[output.value];
  return finish();
}

}  // namespace isokern::detail::codegen
