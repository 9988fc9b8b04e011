#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace isokern::detail {

/// An event as Prophesee's HDF5 files hold it.
struct EcfEvent {
  uint16_t x;
  uint16_t y;
  int16_t p;
  int64_t t;
};

inline constexpr uint32_t kMostEcfEvents = UINT16_MAX;

/// The events that a chunk says it has.
uint32_t ecf_event_count(std::span<const uint8_t> chunk);

/// Decodes a chunk in Prophesee's Event Compression Format; nothing if it is damaged.
std::optional<std::vector<EcfEvent>> decode_ecf(std::span<const uint8_t> chunk);

}  // namespace isokern::detail
