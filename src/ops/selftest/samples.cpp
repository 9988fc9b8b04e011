#include "ops/selftest/samples.hpp"

#include <limits>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "isokern/parallel_for.hpp"
#include "ops/arrays/operators.hpp"

namespace isokern::detail {
namespace {

template <class T, class Rule>
Array generate(const Shape& shape, DType dtype, const Rule& rule) {
  Array array = Array::empty(shape, dtype);
  auto* elements = static_cast<T*>(array.raw_data());
  parallel_for(Range(Device(), array.size()), [=](int64_t i) { elements[i] = static_cast<T>(rule(i)); });
  return array;
}

template <class T>
T random_float(uint64_t bits, int octaves) {
  using Bits = BitsOf<T>;
  constexpr int kFraction = std::numeric_limits<T>::digits - 1;
  const auto exponent =
      static_cast<Bits>(std::numeric_limits<T>::max_exponent - 2 - (bits >> 52 & 2047) % octaves);
  const auto sign = static_cast<Bits>(bits >> 63);
  return bit_cast<T>(sign << (8 * sizeof(T) - 1) | exponent << kFraction |
                     (static_cast<Bits>(bits) & ((Bits{1} << kFraction) - 1)));
}

}  // namespace

Array random_array(const Shape& shape, DType dtype, uint64_t seed, int octaves) {
  if (is_complex(dtype)) {
    const Array parts = random_array({2 * checked_size(shape, dtype)}, part_dtype(dtype), seed, octaves);
    return Array::wrap(parts.raw_data(), shape, dtype, {}, {}, std::make_shared<Array>(parts));
  }
  return visit_dtype(dtype, [&]<class T>(T) {
    return generate<T>(shape, dtype, [=](int64_t i) {
      if constexpr (std::is_floating_point_v<T>) {
        return random_float<T>(random_bits(seed, i), octaves);
      } else {
        return random_bits(seed, i);
      }
    });
  });
}

Array random_probabilities(const Shape& shape, DType dtype, uint64_t seed) {
  return visit_dtype(dtype, [&]<class T>(T) {
    constexpr int kDigits = std::is_same_v<T, float> ? 24 : 53;
    return generate<T>(shape, dtype, [=](int64_t i) {
      return static_cast<double>(random_bits(seed, i) >> (64 - kDigits)) / (uint64_t{1} << kDigits);
    });
  });
}

Array random_flags(const Shape& shape, int64_t period, uint64_t seed) {
  return generate<uint8_t>(shape, DType::uint8,
                           [=](int64_t i) { return random_bits(seed, i) % period == 0; });
}

events::Events random_events(int64_t count, events::Sensor sensor, int64_t span_us, uint64_t seed) {
  const auto coordinates = [&](int side, uint64_t stream) {
    return generate<uint16_t>({count}, DType::uint16,
                              [=](int64_t i) { return random_bits(3 * seed + stream, i) % side; });
  };
  return {generate<int64_t>({count}, DType::int64, [=](int64_t i) { return i * span_us / count; }),
          coordinates(sensor.width, 0), coordinates(sensor.height, 1), random_flags({count}, 2, 3 * seed + 2),
          sensor};
}

}  // namespace isokern::detail
