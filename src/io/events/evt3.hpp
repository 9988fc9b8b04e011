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
  kTrigger = 0xA,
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
  int64_t decode_triggers(std::span<const Word> words, EventSink sink);

 private:
  static constexpr uint32_t kUnknown = ~0U;

  struct State {
    int64_t time = 0;  // The laps, 12 high bits and 12 low bits.
    uint32_t y = kUnknown;
    uint32_t vector_x = kUnknown;
    uint32_t vector_polarity = 0;
    uint32_t has_time = 0;  // A whole word, since a bookmark has no padding.

    void set_time_low(uint32_t low) { time = (time & ~int64_t{4095}) + low; }
    void set_time_high(uint32_t high);
    int64_t put_vector(uint32_t mask, uint32_t length, const EventSink& sink, int64_t row);
  };

  /// Words before the first that sets the time are skipped.
  std::span<const Word> timed_words(std::span<const Word> words);

  State state_;
};

}  // namespace isokern::detail
