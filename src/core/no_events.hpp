#pragma once

#include "isokern/events/events.hpp"

namespace isokern::detail {

inline events::Events no_events(events::Sensor sensor, const Device& home = {}) {
  const auto none = [&](DType dtype) { return Array::empty({0}, dtype, home); };
  return {KnownPolarity{},     none(DType::int64), none(DType::uint16),
          none(DType::uint16), none(DType::int8),  sensor};
}

}  // namespace isokern::detail
