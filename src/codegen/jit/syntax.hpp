#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "codegen/jit/layout.hpp"

namespace isokern::detail::codegen::shader {

/// What OpenCL C and WGSL write differently. Signed integers are held as unsigned ones, which wrap, and
/// memory is read and written as a "word": a uint64 for elements of that size, else a uint32.
class Syntax {
 public:
  virtual ~Syntax() = default;

  virtual std::string constant(DType type, std::string_view name, std::string_view value) const = 0;
  virtual std::string variable(DType type, std::string_view name, std::string_view value) const = 0;

  /// A format for an instruction that computes, with {0}, {1} and {2} for its operands. `from` is the type of
  /// the first.
  virtual std::string pattern(const Instruction& instruction, DType from) const = 0;
  /// The uint64 of two uint32.
  virtual std::string pair(std::string_view low, std::string_view high) const = 0;

  /// The word of an element. `offset` is an int32, or an int64 if it `is_wide`.
  virtual std::string load(int operand, std::string_view offset, bool is_wide) const = 0;
  /// The statements that store a thread's elements.
  virtual std::string store(int operand, std::span<const std::string> offsets,
                            std::span<const std::string> words) const = 0;

  /// The whole source. `body` may use `thread_index`, `group_index`, `block` and `report(code, value)`.
  virtual std::string program(std::string_view body) const = 0;
};

/// Without `has_doubles`, float64 can be moved and chosen, and nothing else.
std::unique_ptr<Syntax> opencl_syntax(const Layout& layout, bool has_doubles);
std::unique_ptr<Syntax> wgsl_syntax(const Code& code, const Layout& layout, const jit::Limits& limits,
                                    bool is_software);

/// A word of the block, in either language. `moved` is added to the index of its quad.
std::string block_word(int place, std::string_view moved = "");

std::string write_source(const Code& code, const Layout& layout, const Syntax& syntax);

}  // namespace isokern::detail::codegen::shader
