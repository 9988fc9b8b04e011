#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "isokern/array.hpp"
#include "isokern/events/events.hpp"

// Generated inputs for the self-test, the tests and the benchmarks. They come from integer arithmetic
// alone, so they are the same on every machine; pinned digests depend on that.
namespace isokern::detail {

using On = const Device&;

struct Sample {
  std::string_view name;
  std::function<Array(const Device&)> compute;
};

/// 64 well-mixed bits for each index (SplitMix64).
inline uint64_t random_bits(uint64_t seed, uint64_t index) {
  uint64_t bits = (seed * 0x100000001B3 + index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/// Integers over their whole range, or floats of both signs over `octaves` powers of two below 1.
Array random_array(const Shape& shape, DType dtype, uint64_t seed, int octaves = 8);

/// Floats that are spread evenly from 0 to 1.
Array random_probabilities(const Shape& shape, DType dtype, uint64_t seed);

/// uint8 flags, of which about one in `period` is set.
Array random_flags(const Shape& shape, int64_t period, uint64_t seed);

/// Events at uniformly random pixels, with times that rise evenly from 0 to just under `span_us`.
events::Events random_events(int64_t count, events::Sensor sensor, int64_t span_us, uint64_t seed);

}  // namespace isokern::detail
