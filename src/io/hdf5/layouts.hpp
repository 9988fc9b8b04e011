#pragma once

#include "io/events/decoder.hpp"
#include "io/hdf5/event_table.hpp"

namespace isokern::detail::hdf5 {

/// Finds the events of any known layout, and notes the sensor if the file gives one.
EventTable find_events(EventFile& recording);

/// Prophesee's triggers, as events whose x is the channel. The table has no parts if the file has none.
EventTable find_triggers(EventFile& recording);

/// Whether the datasets are just as isokern writes them, in microseconds.
bool has_own_layout(const EventTable& table);

/// Holds the digest that our times had when they were found to be sorted.
inline constexpr const char* kSortedDigest = "sorted_digest";

enum class Trust : uint8_t { none, stated, proven };

/// What a file says of the order of its times.
struct OrderClaim {
  Trust trust = Trust::none;
  /// How far they may fall.
  uint64_t jitter_us = 0;
  /// What its index of times has room for.
  uint64_t longest_us = UINT64_MAX;
};

OrderClaim find_order_claim(const EventTable& table);

}  // namespace isokern::detail::hdf5
