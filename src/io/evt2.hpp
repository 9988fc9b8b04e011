#pragma once

#include <cstdint>
#include <span>

#include "io/event_buffer.hpp"

namespace isokern::detail {

/// Decodes Prophesee's EVT 2.0. Words may come in pieces of any size.
class Evt2Decoder {
 public:
  using Word = uint32_t;
  static constexpr int kMostEventsPerWord = 1;

  /// Returns the number of events written.
  int64_t decode(std::span<const Word> words, EventSink sink);

 private:
  bool has_time_ = false;
  int64_t time_high_ = 0;  // With the laps above its 28 bits.
};

}  // namespace isokern::detail
