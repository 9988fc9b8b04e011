#pragma once

#include <cstdint>
#include <span>

#include "io/events/buffer.hpp"

namespace isokern::detail {

namespace evt3 {

enum Type : uint8_t {
  kAddressY = 0x0,
  kReservedRow = 0x1,
  kAddressX = 0x2,
  kVectorBase = 0x3,
  kVector12 = 0x4,
  kVector8 = 0x5,
  kTimeLow = 0x6,
  kTimeHigh = 0x8,
};

/// What was decoded of some words.
struct Stretch {
  int64_t words;
  int64_t events;
  uint32_t y;
};

}  // namespace evt3

/// Decodes Prophesee's EVT 3.0. Words may come in pieces of any size.
class Evt3Decoder {
 public:
  using Word = uint16_t;
  static constexpr int kMostEventsPerWord = 12;

  /// Returns the number of events written.
  int64_t decode(std::span<const Word> words, EventSink sink);

 private:
  static constexpr uint32_t kUnknown = ~0U;

  struct State {
    int64_t time = 0;  // The laps, 12 high bits and 12 low bits.
    uint32_t y = kUnknown;
    uint32_t vector_x = kUnknown;
    uint32_t vector_polarity = 0;

    void set_time_high(uint32_t high);
    int64_t put_vector(uint32_t mask, uint32_t length, const EventSink& sink, int64_t row);
  };

  bool has_time_ = false;
  State state_;
};

}  // namespace isokern::detail
