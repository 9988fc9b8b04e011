#pragma once

#include <algorithm>

#include "core/sensor.hpp"
#include "io/events/buffer.hpp"

namespace isokern::detail {

/// Grows `sensor` to hold `count` events. From 1x1, this gives the size of a file that tells none.
inline void widen_to_hold(events::Sensor& sensor, const uint16_t* x, const uint16_t* y, int64_t count) {
  const auto widen = [&](int& side, const uint16_t* values) {
    uint16_t largest = 0;
    for (int64_t row = 0; row < count; ++row) largest = std::max(largest, values[row]);
    side = std::clamp<int>(largest + 1, side, kLongestSensorSide);
  };
  widen(sensor.width, x);
  widen(sensor.height, y);
}

inline void widen_to_hold(events::Sensor& sensor, const EventBuffer& buffer) {
  widen_to_hold(sensor, buffer.rows().x, buffer.rows().y, buffer.size());
}

}  // namespace isokern::detail
