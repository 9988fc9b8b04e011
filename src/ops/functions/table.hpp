#pragma once

#include <array>
#include <span>
#include <string_view>

#include "codegen/code.hpp"
#include "core/dtypes.hpp"
#include "isokern/detail/math/function.hpp"

namespace isokern::detail {

/// An element-wise function, as ISOKERN_DEFINE_FUNCTION enters it.
struct Function {
  static constexpr int kMostOperands = 4;

  /// The function in one working dtype.
  struct Form {
    DType result = DType::boolean;
    uint64_t (*evaluate)(const uint64_t* operands) = nullptr;
    codegen::Id (*emit)(const codegen::Id* operands) = nullptr;
  };

  std::string_view name;
  int arity;
  math::Domain domain;
  /// Empty for one that users reach under another name.
  std::string_view summary;
  std::array<Form, kDTypes.size()> forms{};

  const Form& form(DType working) const { return forms[static_cast<size_t>(working)]; }
};

std::span<const Function> all_functions();

/// Throws InvalidArgument if there is none.
const Function& function_named(std::string_view name);

}  // namespace isokern::detail
