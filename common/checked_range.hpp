#pragma once

#include <fmt/format.h>

#include <string_view>

#include "isokern/error.hpp"

namespace isokern::common {

/// `value`, if it lies from `least` to `most`. Anything else, NaN too, throws InvalidArgument.
template <class T>
T checked_range(std::string_view operation, std::string_view name, T value, T least, T most) {
  if (value >= least && value <= most) return value;
  throw InvalidArgument(
      fmt::format("{}: {} must be from {} to {}, not {}", operation, name, least, most, value));
}

}  // namespace isokern::common
