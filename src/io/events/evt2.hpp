#pragma once

#include <cstdint>
#include <span>

#include "io/events/buffer.hpp"

// Prophesee's EVT 2.0 and 2.1. Words may come in pieces of any size; `decode` returns the events written.
namespace isokern::detail {

class Evt2Decoder {
 public:
  using Word = uint32_t;
  static constexpr int kMostEventsPerWord = 1;

  int64_t decode(std::span<const Word> words, EventSink sink);
  int64_t decode_triggers(std::span<const Word> words, EventSink sink);

 private:
  int64_t time_high_ = -1;  // With the laps above its 28 bits; negative until it is known.
};

class Evt21Decoder {
 public:
  using Word = uint64_t;
  static constexpr int kMostEventsPerWord = 32;

  /// In the legacy order a word's halves trade places.
  explicit Evt21Decoder(bool has_legacy_order = false) : rotation_(has_legacy_order ? 32 : 0) {}

  int64_t decode(std::span<const Word> words, EventSink sink);
  int64_t decode_triggers(std::span<const Word> words, EventSink sink);

 private:
  int64_t rotation_;
  int64_t time_high_ = -1;
};

}  // namespace isokern::detail
