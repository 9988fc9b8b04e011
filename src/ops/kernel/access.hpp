#pragma once

#include <vector>

#include "isokern/kernel.hpp"

namespace isokern::detail {

struct KernelAccess {
  /// Kernel::run for languages whose arrays may be immutable. It refuses to write an argument that
  /// `read_only` marks.
  static void run(const Kernel& kernel, const Range& range, const std::vector<KernelArgument>& arguments,
                  const std::vector<bool>& read_only);
};

}  // namespace isokern::detail
