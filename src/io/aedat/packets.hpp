#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

// The FlatBuffers of an AEDAT 4 file. Each function gives nothing if its input is damaged.
namespace isokern::detail::aedat {

using Bytes = std::vector<uint8_t>;

/// Of a header or a packet, compressed or not.
inline constexpr int64_t kMostBytes = 64 << 20;

enum class Compression : uint8_t { none, lz4, zstd };

struct Header {
  Compression compression;
  int64_t index_position;
  std::string description;
};

struct Record {
  int64_t t;
  int16_t x;
  int16_t y;
  uint8_t p;
};

struct Trigger {
  static constexpr int8_t kRising = 1;
  static constexpr int8_t kFalling = 2;
  static constexpr int8_t kPulse = 3;

  int64_t t;
  /// The others tell of the camera's own signals, frames and clock.
  int8_t type;
};

std::optional<Header> parse_header(const Bytes& buffer);
/// Stops one byte past kMostBytes.
std::optional<Bytes> decompress(Bytes body, Compression compression);
/// The bytes of a packet's Records, which need not be aligned.
std::optional<std::span<const uint8_t>> find_records(const Bytes& packet);
std::optional<std::vector<Trigger>> find_triggers(const Bytes& packet);

}  // namespace isokern::detail::aedat
