#include "io/events/evt2.hpp"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/events/evt2.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Decodes whole vectors of words up to the first that is no event, and returns how many were events.
/// Rows after those may be written too, but never more rows than there are words.
int64_t decode_events(const uint32_t* words, int64_t count, int64_t base, const EventSink sink) {
  const hn::CappedTag<int32_t, 16> d;
  const hn::CappedTag<int64_t, 8> wide;
  const hn::Rebind<int32_t, decltype(wide)> narrow;
  const hn::Rebind<uint16_t, decltype(d)> shorts;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(d));
  int64_t row = 0;
  for (; row + kLanes <= count; row += kLanes) {
    const auto word = hn::LoadU(d, reinterpret_cast<const int32_t*>(words + row));
    const auto field = [&](auto shifted, int32_t mask)
                           HWY_ATTR { return hn::And(shifted, hn::Set(d, mask)); };
    const auto type = field(hn::ShiftRight<28>(word), 15);
    for (int64_t part = row; part < row + kLanes; part += hn::MaxLanes(wide)) {
      const auto low =
          hn::And(hn::ShiftRight<22>(hn::LoadU(narrow, reinterpret_cast<const int32_t*>(words + part))),
                  hn::Set(narrow, 63));
      hn::StoreU(hn::Add(hn::PromoteTo(wide, low), hn::Set(wide, base)), wide, sink.t + part);
    }
    hn::StoreU(hn::DemoteTo(shorts, field(hn::ShiftRight<11>(word), 2047)), shorts, sink.x + row);
    hn::StoreU(hn::DemoteTo(shorts, field(word, 2047)), shorts, sink.y + row);
    hn::StoreU(hn::DemoteTo(bytes, type), bytes, sink.p + row);
    if (const auto other = hn::FindFirstTrue(d, hn::Gt(type, hn::Set(d, 1))); other >= 0) return row + other;
  }
  return row;
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {
namespace {

HWY_EXPORT(decode_events);

enum Type : uint8_t { kOff = 0x0, kOn = 0x1, kTimeHigh = 0x8, kTrigger = 0xA };

/// Follows a word that may set the time, and tells whether it is an event whose time is known.
bool is_timed_event(uint32_t word, int64_t& high) {
  constexpr int64_t kLap = int64_t{1} << 28;
  if (word >> 28 != kTimeHigh) return word >> 28 <= kOn && high >= 0;
  // A fall of half the range or more is the counter wrapping; a smaller one is a step back.
  high = std::max<int64_t>(high, 0);
  const int64_t step = (word & (kLap - 1)) - (high & (kLap - 1));
  high += step <= -kLap / 2 ? step + kLap : step;
  return false;
}

void put_event(const EventSink& sink, int64_t row, uint32_t word, int64_t high, int right) {
  sink.put(row, high * 64 + (word >> 22 & 63), (word >> 11 & 2047) + right, word & 2047, word >> 28);
}

/// Follows any word, and returns how many triggers it has written.
int64_t put_if_trigger(const EventSink& sink, int64_t row, uint32_t word, int64_t& high) {
  if (is_timed_event(word, high) || word >> 28 != kTrigger || high < 0) return 0;
  sink.put_trigger(row, high * 64 + (word >> 22 & 63), word >> 8 & 31, (word & 1) != 0);
  return 1;
}

}  // namespace

int64_t Evt2Decoder::decode(std::span<const Word> words, EventSink sink) {
  int64_t high = time_high_;
  int64_t count = 0;
  for (int64_t next = 0; next < std::ssize(words);) {
    const Word word = words[next++];
    if (!is_timed_event(word, high)) continue;
    put_event(sink, count++, word, high, 0);
    const int64_t run = HWY_DYNAMIC_DISPATCH(decode_events)(words.data() + next, std::ssize(words) - next,
                                                            high * 64, sink.from(count));
    next += run;
    count += run;
  }
  time_high_ = high;
  return count;
}

int64_t Evt21Decoder::decode(std::span<const Word> words, EventSink sink) {
  int64_t high = time_high_;
  int64_t count = 0;
  for (const Word stored : words) {
    const Word word = std::rotl(stored, static_cast<int>(rotation_));
    const auto head = static_cast<uint32_t>(word >> 32);
    if (!is_timed_event(head, high)) continue;
    for (auto mask = static_cast<uint32_t>(word); mask != 0; mask &= mask - 1)
      put_event(sink, count++, head, high, std::countr_zero(mask));
  }
  time_high_ = high;
  return count;
}

int64_t Evt2Decoder::decode_triggers(std::span<const Word> words, EventSink sink) {
  int64_t count = 0;
  for (const Word word : words) count += put_if_trigger(sink, count, word, time_high_);
  return count;
}

int64_t Evt21Decoder::decode_triggers(std::span<const Word> words, EventSink sink) {
  int64_t count = 0;
  for (const Word word : words)
    count += put_if_trigger(sink, count, static_cast<uint32_t>(word >> (32 - rotation_)), time_high_);
  return count;
}

}  // namespace isokern::detail
#endif
