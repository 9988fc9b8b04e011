#pragma once

#include <fmt/format.h>

#include <cstdint>

#include "isokern/error.hpp"
#include "isokern/events/events.hpp"

namespace isokern::common {

inline constexpr int64_t kLongestSensorSide = 65535;

inline bool is_valid_sensor(int64_t width, int64_t height) {
  return width >= 1 && width <= kLongestSensorSide && height >= 1 && height <= kLongestSensorSide;
}

inline events::Sensor checked_sensor(int64_t width, int64_t height) {
  if (!is_valid_sensor(width, height)) {
    throw InvalidArgument(
        fmt::format("a sensor's sides must be from 1 to {}, not {}x{}", kLongestSensorSide, width, height));
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

}  // namespace isokern::common
