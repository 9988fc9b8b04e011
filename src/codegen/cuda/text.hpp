#pragma once

#include <fmt/format.h>

#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "isokern/dtype.hpp"

namespace isokern::detail::codegen::ptx {

/// The name of a register. It has a size but no type, which each instruction states.
using Reg = std::string;
/// One for each of a thread's elements.
using Regs = std::vector<Reg>;

inline constexpr const char* kEntry = "isokern_fused";

/// As an instruction's suffix, such as "s32" or "pred".
std::string_view arithmetic_type(DType value);
/// "b32", "b64" or "pred".
std::string_view bits_type(DType value);
/// Of a load or a store, such as "s8". In a register a stored bool is a uint32.
std::string memory_type(DType stored);
DType raw_type(DType stored);

/// The text of a module with one kernel.
class Text {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(body_), format, std::forward<Args>(args)...);
    body_ += ";\n";
  }

  /// Writes an instruction whose result goes to a new register.
  template <class... Operands>
  Reg compute(DType type, std::string_view instruction, const Operands&... operands) {
    Reg result = fresh(type);
    fmt::format_to(std::back_inserter(body_), "{} {}", instruction, result);
    (fmt::format_to(std::back_inserter(body_), ", {}", operands), ...);
    body_ += ";\n";
    return result;
  }

  Reg fresh(DType type);
  /// The low and the high word.
  std::pair<Reg, Reg> split(const Reg& wide);
  std::string new_label() { return fmt::format("L{}", labels_++); }
  void place(const std::string& label) { body_ += label + ":\n"; }
  void declare(const std::string& variable) { variables_ += variable + ";\n"; }

  /// Reads a number at a place in the kernel's parameter.
  Reg argument(DType type, size_t place);
  /// Reads an element as its raw_type(). A guard such as "@%p1 " makes that conditional.
  Reg load(DType stored, const Reg& address, std::string_view guard = "", std::string_view space = "global");
  /// Between an element's raw_type() and its loaded_type().
  Reg from_raw(DType stored, const Reg& raw);
  Reg to_raw(DType stored, const Reg& value);

  /// If `resident_blocks` is given, threads take no more registers than lets so many share a multiprocessor.
  std::string finish(size_t argument_bytes, int threads, int resident_blocks = 0) const;

 private:
  std::string variables_;
  std::string body_;
  int predicates_ = 0;
  int words_ = 0;
  int double_words_ = 0;
  int labels_ = 0;
};

}  // namespace isokern::detail::codegen::ptx
