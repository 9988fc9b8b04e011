#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>

namespace isokern::detail {

/// Tells the caller's `listener`, or stderr if there is none.
inline void send_warning(const std::function<void(const std::string&)>& listener,
                         const std::string& warning) {
  if (listener) return listener(warning);
  fmt::print(stderr, "isokern: warning: {}\n", warning);
}

}  // namespace isokern::detail
