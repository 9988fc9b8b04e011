#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "isokern/events/events.hpp"

namespace isokern::cli {

/// Microseconds from text such as "30ms", "500us" or "1.5s".
int64_t parse_duration(const std::string& text);

inline std::optional<int64_t> parse_optional_duration(const std::optional<std::string>& text) {
  return text ? std::optional(parse_duration(*text)) : std::nullopt;
}

/// From text such as "640x480".
events::Sensor parse_sensor(const std::string& text);

}  // namespace isokern::cli
