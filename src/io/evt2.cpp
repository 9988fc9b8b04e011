#include "io/evt2.hpp"

#include <algorithm>

namespace isokern::detail {
namespace {

enum Type : uint8_t { kOff = 0x0, kOn = 0x1, kTimeHigh = 0x8 };

constexpr int64_t kLap = int64_t{1} << 28;

uint32_t type_of(uint32_t word) { return word >> 28; }

}  // namespace

int64_t Evt2Decoder::decode(std::span<const Word> words, EventSink sink) {
  auto next = words.begin();
  if (!has_time_) next = std::ranges::find(words, kTimeHigh, type_of);
  has_time_ = has_time_ || next != words.end();

  int64_t high = time_high_;
  int64_t count = 0;
  for (; next != words.end(); ++next) {
    const Word word = *next;
    const uint32_t type = type_of(word);
    if (type <= kOn) {
      sink.put(count++, high * 64 + (word >> 22 & 63), word >> 11 & 2047, word & 2047, type);
    } else if (type == kTimeHigh) {
      // A fall of half the range or more is the counter wrapping; a smaller one is a step back.
      const int64_t step = (word & (kLap - 1)) - (high & (kLap - 1));
      high += step <= -kLap / 2 ? step + kLap : step;
    }
  }
  time_high_ = high;
  return count;
}

}  // namespace isokern::detail
