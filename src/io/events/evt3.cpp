#include "io/events/evt3.hpp"

#include <algorithm>
#include <bit>

namespace isokern::detail {
namespace {

using enum evt3::Type;

uint32_t type_of(uint16_t word) { return word >> 12U; }

}  // namespace

inline void Evt3Decoder::State::set_time_high(uint32_t high) {
  // A repeated value keeps the low bits. A fall of half the range or more is the counter wrapping.
  const int64_t step = int64_t{high} - (time >> 12 & 4095);
  if (step != 0) time = (time & ~int64_t{4095}) + (step <= -2048 ? step + 4096 : step) * 4096;
}

inline int64_t Evt3Decoder::State::put_vector(uint32_t mask, uint32_t length, const EventSink& sink,
                                              int64_t row) {
  if (vector_x == kUnknown) return row;
  for (; mask != 0 && y != kUnknown; mask &= mask - 1)
    sink.put(row++, time, vector_x + std::countr_zero(mask), y, vector_polarity);
  // A damaged run of vectors stays off the sensor instead of wrapping back onto it.
  vector_x = std::min<uint32_t>(vector_x + length, UINT16_MAX - kMostEventsPerWord);
  return row;
}

int64_t Evt3Decoder::decode(std::span<const Word> words, EventSink sink) {
  auto next = words.begin();
  if (!has_time_) next = std::ranges::find(words, kTimeHigh, type_of);
  has_time_ = has_time_ || next != words.end();

  State state = state_;
  int64_t count = 0;
  for (; next != words.end(); ++next) {
    const uint32_t type = type_of(*next);
    const uint32_t payload = *next & 4095U;
    // Rows and single events are most words and alternate at random, so they share a path with no branch.
    if (type == kAddressY || type == kAddressX) {
      state.y = type == kAddressY ? payload & 2047 : state.y;
      sink.put(count, state.time, payload & 2047, state.y, payload >> 11);
      count += type == kAddressX && state.y != kUnknown ? 1 : 0;
      continue;
    }
    switch (type) {
      case kReservedRow: state.y = kUnknown; break;
      case kVectorBase:
        state.vector_x = payload & 2047;
        state.vector_polarity = payload >> 11;
        break;
      case kVector12: count = state.put_vector(payload, 12, sink, count); break;
      case kVector8: count = state.put_vector(payload & 255, 8, sink, count); break;
      case kTimeLow: state.time = (state.time & ~int64_t{4095}) + payload; break;
      case kTimeHigh: state.set_time_high(payload); break;
      default: break;
    }
  }
  state_ = state;
  return count;
}

}  // namespace isokern::detail
