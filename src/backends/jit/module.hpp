#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "backends/jit/source.hpp"

namespace isokern::detail::jit {

/// What one kernel uses of a file in the dialect.
struct Module {
  struct Variable {
    std::string type;
    std::string name;
    std::string count{};  ///< Of an array.
  };

  struct Struct {
    std::string name;
    std::vector<Variable> members;
  };

  struct Function {
    std::string result;
    std::string name;
    std::vector<Variable> arguments;
    Tokens body;  ///< With its braces. Parameters are already members of `parameters`.
  };

  std::vector<Variable> buffers;
  std::vector<Variable> shared;
  std::vector<Variable> privates;
  std::vector<Struct> structs;      ///< The last is `Parameters`.
  std::vector<Function> functions;  ///< The last is the kernel.
  int64_t group_threads = 0;
};

/// The member of `parameters` that tells where a buffer's array starts.
inline std::string start_of(const std::string& buffer) { return buffer + "_start"; }

/// The position of `name` among variables, structs or functions, or their end.
template <class Named>
auto find_named(const std::vector<Named>& list, const std::string& name) {
  return std::ranges::find(list, name, &Named::name);
}

template <class Named>
bool has_named(const std::vector<Named>& list, const std::string& name) {
  return find_named(list, name) != list.end();
}

/// For files that are not embedded.
Translation translate(const KernelName& name, Language language, ReadFile read);

std::string write_opencl(const Module& module);
std::string write_wgsl(const Module& module);

}  // namespace isokern::detail::jit
