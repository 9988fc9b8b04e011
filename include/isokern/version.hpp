#pragma once

#include <string_view>

#pragma GCC visibility push(default)

namespace isokern {

/// The library's version, such as "0.1.0".
std::string_view version();

}  // namespace isokern

#pragma GCC visibility pop
