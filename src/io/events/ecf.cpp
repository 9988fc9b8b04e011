#include "io/events/ecf.hpp"

#include <algorithm>
#include <cstring>
#include <exception>

// A chunk is a 32-bit word with the number of events above two flags, the first time, and then a section for
// the times and one to three for the other fields. Sections hold runs of equal values, or fields packed in
// fours.
namespace isokern::detail {
namespace {

using Events = std::span<EcfEvent>;

struct Damaged : std::exception {};

class ChunkBytes {
 public:
  explicit ChunkBytes(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  template <class Word>
  Word take() {
    if (bytes_.size() < sizeof(Word)) throw Damaged();
    Word word;
    std::memcpy(&word, bytes_.data(), sizeof(Word));
    bytes_ = bytes_.subspan(sizeof(Word));
    return word;
  }

 private:
  std::span<const uint8_t> bytes_;
};

/// Sets a field of the next `length` events, and returns those after them. A `length` of `escape` stands for
/// the next 16 bits.
template <class Value>
Events fill_run(ChunkBytes& input, Events events, Value EcfEvent::* field, uint64_t value, size_t length,
                size_t escape) {
  if (length == escape) length = input.take<uint16_t>();
  if (length > events.size()) throw Damaged();
  for (EcfEvent& event : events.first(length)) event.*field = static_cast<Value>(value);
  return events.subspan(length);
}

/// A byte is a step in time above a run's length. Steps of 15 instead carry a long step, lowest digit first.
void read_times(ChunkBytes& input, Events events) {
  auto time = input.take<uint64_t>();
  for (int shift = 0; !events.empty();) {
    const auto byte = input.take<uint8_t>();
    if (byte >> 4 == 15) {
      if (shift == 64) throw Damaged();
      time += (uint64_t{byte} & 15) << shift;
      shift += 4;
    } else {
      time += byte >> 4;
      shift = 0;
      events = fill_run(input, events, &EcfEvent::t, time, byte & 15, 15);
    }
  }
}

/// A word is a value above `kLengthBits` of a run's length.
template <class Word, int kLengthBits, class Value>
void read_runs(ChunkBytes& input, Events events, Value EcfEvent::* field) {
  constexpr size_t kMask = (1 << kLengthBits) - 1;
  while (!events.empty()) {
    const auto word = input.take<Word>();
    events = fill_run(input, events, field, word >> kLengthBits, word & kMask, kMask);
  }
}

/// A word is a column above five bits, of which each, from the highest, adds an event one further right.
void read_masked_columns(ChunkBytes& input, Events events) {
  for (auto event = events.begin(); event != events.end();) {
    const auto word = input.take<uint16_t>();
    for (int right = 0; right <= 5 && event != events.end(); ++right) {
      if (right == 0 || (word >> (5 - right) & 1) != 0)
        (event++)->x = static_cast<uint16_t>((word >> 5) + right);
    }
  }
}

/// Three words hold four addresses: from the low bits up the polarity, x and, in wide words, y.
template <class Word>
void read_packed(ChunkBytes& input, Events events) {
  constexpr int kQuarter = 2 * sizeof(Word);
  const auto low = [](uint32_t word, int quarters) { return word & ((1U << quarters * kQuarter) - 1); };
  for (size_t first = 0; first < events.size(); first += 4) {
    const uint32_t a = input.take<Word>();
    const uint32_t b = input.take<Word>();
    const uint32_t c = input.take<Word>();
    const uint32_t addresses[] = {a >> kQuarter, b >> 2 * kQuarter << kQuarter | low(a, 1),
                                  c >> 3 * kQuarter << 2 * kQuarter | low(b, 2), low(c, 3)};
    for (size_t k = 0; k < std::min<size_t>(4, events.size() - first); ++k) {
      EcfEvent& event = events[first + k];
      event.p = static_cast<int16_t>(addresses[k] & 1);
      event.x = addresses[k] >> 1 & 2047;
      if (sizeof(Word) == 4) event.y = addresses[k] >> 12 & 2047;
    }
  }
}

}  // namespace

uint32_t ecf_event_count(std::span<const uint8_t> chunk) {
  return chunk.size() < sizeof(uint32_t) ? 0 : ChunkBytes(chunk).take<uint32_t>() >> 2;
}

std::optional<std::vector<EcfEvent>> decode_ecf(std::span<const uint8_t> chunk) try {
  ChunkBytes input(chunk);
  const auto head = input.take<uint32_t>();
  if (head >> 2 > kMostEcfEvents) return {};
  std::vector<EcfEvent> events(head >> 2);
  read_times(input, events);
  if ((head & 2) != 0) {
    read_packed<uint32_t>(input, events);
    return events;
  }
  read_runs<uint16_t, 5>(input, events, &EcfEvent::y);
  if ((head & 1) != 0) {
    read_packed<uint16_t>(input, events);
  } else {
    read_masked_columns(input, events);
    read_runs<uint8_t, 7>(input, events, &EcfEvent::p);
  }
  return events;
} catch (const Damaged&) {
  return {};
}

}  // namespace isokern::detail
