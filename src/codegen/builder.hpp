#pragma once

#include <map>
#include <vector>

#include "codegen/code.hpp"

namespace isokern::detail::codegen {

/// The instruction with each operand's new name.
Instruction with_operands(Instruction instruction, const std::vector<Id>& renamed);

/// Writes a Code. While it lives, this thread's operations on Registers go into it.
class CodeBuilder {
 public:
  CodeBuilder();
  ~CodeBuilder();
  CodeBuilder(const CodeBuilder&) = delete;
  CodeBuilder& operator=(const CodeBuilder&) = delete;

  static CodeBuilder& current();

  /// A value that has been computed, and can be seen from here, is not computed again.
  Id emit(const Instruction& instruction);

  DType type_of(Id value) const { return code_.instructions[value].type; }
  size_t size() const { return code_.instructions.size(); }

  Id input(std::optional<DType> stored);
  Id parameter(DType type);
  /// These two return the number for `immediate`.
  uint64_t table(DType stored);
  uint64_t lookup_table(const std::vector<uint64_t>& entries);
  void output(DType stored, Id value) { code_.outputs.push_back({stored, value}); }

  /// The code, without the values that nothing uses.
  Code finish();
  /// The same for another version of `original`, whose values now have these names.
  Code finish_as(const Code& original, const std::vector<Id>& renamed);

 private:
  Code code_;
  std::vector<std::map<Instruction, Id>> regions_{1};
  CodeBuilder* outer_;
};

}  // namespace isokern::detail::codegen
