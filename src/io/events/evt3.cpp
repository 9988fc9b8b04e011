#include "io/events/evt3.hpp"

#include <algorithm>
#include <array>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/events/evt3.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// For each mask of eight words, the shuffle of bytes that moves those words to the front. Under GCC,
/// Highway's Compress() copies its own such table at every call.
constexpr auto kGatherings = [] {
  std::array<std::array<int16_t, 8>, 256> table{};
  for (uint32_t mask = 0; mask < table.size(); ++mask) {
    for (uint32_t rest = mask, lane = 0; rest != 0; rest &= rest - 1)
      table[mask][lane++] = static_cast<int16_t>(0x0100 + 0x0202 * std::countr_zero(rest));
  }
  return table;
}();

/// Rows and single events are most words. This takes whole vectors of them, up to the first other word, and
/// may write a vector of rows too many.
evt3::Stretch decode_addresses([[maybe_unused]] std::span<const uint16_t> words,
                               [[maybe_unused]] int64_t time, uint32_t y,
                               [[maybe_unused]] const EventSink sink) {
  evt3::Stretch taken{0, 0, y};
#if HWY_TARGET != HWY_SCALAR

  const hn::Full128<int16_t> d;
  const hn::CappedTag<int64_t, 8> wide;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  const auto address = hn::Set(d, 2047);
  const auto lane_tags = hn::ShiftLeft<11>(hn::Iota(d, 1));
  auto rows = hn::Set(d, static_cast<int16_t>(y));
  while (taken.words + 8 <= std::ssize(words)) {
    const auto word = hn::LoadU(d, reinterpret_cast<const int16_t*>(words.data() + taken.words));
    const auto type = hn::ShiftRight<12>(word);
    const auto is_row = hn::Eq(type, hn::Set(d, evt3::kAddressY));
    const auto is_event = hn::Eq(type, hn::Set(d, evt3::kAddressX));
    const auto bits_of = [&](auto mask) HWY_ATTR {
      uint8_t bits[8];
      hn::StoreMaskBits(d, mask, bits);
      return uint32_t{bits[0]};
    };
    const uint32_t plain = bits_of(hn::Or(is_row, is_event));
    const int length = std::countr_one(plain);

    // With its lane in the high bits, the latest row is the greatest.
    auto latest =
        hn::IfThenElseZero(hn::And(is_row, hn::FirstN(d, length)), hn::Or(lane_tags, hn::And(word, address)));
    latest = hn::Max(latest, hn::ShiftLeftLanes<1>(d, latest));
    latest = hn::Max(latest, hn::ShiftLeftLanes<2>(d, latest));
    latest = hn::And(hn::Max(hn::Max(latest, hn::ShiftLeftLanes<4>(d, latest)), rows), address);
    rows = hn::Broadcast<7>(latest);

    const uint32_t kept = bits_of(is_event) & (plain ^ (plain + 1));
    const auto gathering = hn::LoadU(d, kGatherings[kept].data());
    const auto events = hn::TableLookupBytes(word, gathering);
    const EventSink next = sink.from(taken.events);
    for (size_t k = 0; k < 8; k += hn::MaxLanes(wide)) hn::StoreU(hn::Set(wide, time), wide, next.t + k);
    hn::StoreU(hn::And(events, address), d, reinterpret_cast<int16_t*>(next.x));
    hn::StoreU(hn::TableLookupBytes(latest, gathering), d, reinterpret_cast<int16_t*>(next.y));
    hn::StoreU(hn::DemoteTo(bytes, hn::And(hn::ShiftRight<11>(events), hn::Set(d, 1))), bytes, next.p);
    taken.events += std::popcount(kept);
    // A branch lets the next load start before this one's words are known.
    if (length < 8) {
      taken.words += length;
      break;
    }
    taken.words += 8;
  }
  taken.y = hn::GetLane(rows);
#endif
  return taken;
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {
namespace {

HWY_EXPORT(decode_addresses);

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

std::span<const uint16_t> Evt3Decoder::timed_words(std::span<const Word> words) {
  if (state_.has_time == 0) words = {std::ranges::find(words, kTimeHigh, type_of), words.end()};
  if (!words.empty()) state_.has_time = 1;
  return words;
}

int64_t Evt3Decoder::decode_triggers(std::span<const Word> words, EventSink sink) {
  int64_t count = 0;
  for (const Word word : timed_words(words)) {
    const uint32_t payload = word & 4095U;
    if (type_of(word) == kTimeLow) state_.set_time_low(payload);
    if (type_of(word) == kTimeHigh) state_.set_time_high(payload);
    if (type_of(word) == kTrigger) sink.put_trigger(count++, state_.time, payload >> 8, (payload & 1) != 0);
  }
  return count;
}

int64_t Evt3Decoder::decode(std::span<const Word> words, EventSink sink) {
  words = timed_words(words);
  const auto decode_stretch = &HWY_DYNAMIC_DISPATCH(decode_addresses);
  State state = state_;
  int64_t count = 0;
  for (auto next = words.begin(); next != words.end(); ++next) {
    const uint32_t type = type_of(*next);
    const uint32_t payload = *next & 4095U;
    if (type == kAddressY || type == kAddressX) {
      state.y = type == kAddressY ? payload & 2047 : state.y;
      sink.put(count, state.time, payload & 2047, state.y, payload >> 11);
      if (state.y == kUnknown) continue;
      count += type == kAddressX ? 1 : 0;
      const evt3::Stretch taken =
          decode_stretch({next + 1, words.end()}, state.time, state.y, sink.from(count));
      next += taken.words;
      count += taken.events;
      state.y = taken.y;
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
      case kTimeLow: state.set_time_low(payload); break;
      case kTimeHigh: state.set_time_high(payload); break;
      default: break;
    }
  }
  state_ = state;
  return count;
}

}  // namespace isokern::detail
#endif
