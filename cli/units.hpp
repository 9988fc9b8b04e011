#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "isokern/dsp/design.hpp"
#include "isokern/events/events.hpp"

namespace isokern::cli {

/// Microseconds from text such as "30ms", "500us" or "1.5s".
int64_t parse_duration(const std::string& text);

inline std::optional<int64_t> parse_optional_duration(const std::optional<std::string>& text) {
  return text ? std::optional(parse_duration(*text)) : std::nullopt;
}

/// Hertz from text such as "300", "44.1k" or "2.4MHz".
double parse_frequency(const std::string& text);

/// `to / from` in lowest terms. Throws InvalidArgument if those are too large to resample by.
std::pair<int64_t, int64_t> rate_ratio(double from, double to);

/// From text such as "hann" or "kaiser:8.6".
dsp::Window parse_window(const std::string& text);

/// From text such as "640x480".
events::Sensor parse_sensor(const std::string& text);

}  // namespace isokern::cli
