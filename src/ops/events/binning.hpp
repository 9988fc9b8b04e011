#pragma once

#include <cstdint>

#include "math/dialect.hpp"
#include "ops/events/survey.hpp"

// The representations as mathematics: what an event gives to the integer cells of its pixel, and what
// becomes of a cell. binning.cl says the same for OpenCL and WebGPU.
namespace isokern::detail {

enum class Rule : uint8_t {
  count,      ///< An event adds 1: to channel 1 if there is one and the event is OFF, else to channel 0.
  voxel,      ///< It gives signed shares of `span` to the two channels around its position.
  histogram,  ///< It adds 1 to the bin of its position, among the bins of its polarity.
  latest,     ///< A cell keeps the greatest key, which is that of the newest event.
  mean,       ///< It adds its weight, and 1 to a further plane two channels on.
};

/// Turns an age into the exponent of decay.cl.
struct Decay {
  uint64_t horizon = 0;  ///< From this age on, every value is 0.
  int left = 0;
  int right = 0;
  uint32_t factor = 0;

  template <class Unsigned>
  ISOKERN_INLINE uint32_t exponent(Unsigned age) const {
    const Unsigned most = horizon < ~Unsigned{0} ? static_cast<Unsigned>(horizon) : ~Unsigned{0};
    return dialect::multiply_high(static_cast<uint32_t>((age < most ? age : most) << left >> right), factor);
  }

  bool operator==(const Decay&) const = default;
};

/// An event at `offset` from the origin has the position `offset * steps / span`, and the age `-offset`.
struct Binning {
  Rule rule = Rule::count;
  int width = 0;
  int height = 0;
  int channels = 0;
  DType dtype = DType::float32;
  int steps = 0;
  int cutoff = 0;
  bool exact = false;  ///< Whether a histogram's bin is found in integers.
  Decay decay{};

  TimeRange accepted{};
  int64_t origin = 0;
  int64_t span = 1;
  float inverse_span = 1;

  struct Place {
    int bin;
    int64_t rest;  ///< The next bin's share.
  };

  ISOKERN_INLINE int64_t pixels() const { return int64_t{width} * height; }
  ISOKERN_INLINE int planes() const { return rule == Rule::mean ? 2 * channels : channels; }
  ISOKERN_INLINE int64_t offset_of(int64_t t) const {
    return static_cast<int64_t>(static_cast<uint64_t>(t) - static_cast<uint64_t>(origin));
  }

  /// Notes the event in `survey`, and tells whether it counts.
  ISOKERN_INLINE bool admit(const Event& event, int64_t index, Survey& survey) const {
    return event.admit(width, height, index, survey) && accepted.contains(event.t);
  }

  /// There are few bins, so a float quotient is off by one at most. `Int` holds `span * (steps + 2)`.
  template <class Int>
  ISOKERN_INLINE Place place(Int offset) const {
    const Int position = offset * steps;
    const auto whole = static_cast<Int>(span);
    int bin = static_cast<int>(static_cast<float>(position) * inverse_span);
    Int rest = position - bin * whole;
    const int correction = (rest >= whole ? 1 : 0) - (rest < 0 ? 1 : 0);
    bin += correction;
    rest -= correction * whole;
    return {bin, rest};
  }

  template <class Int>
  ISOKERN_INLINE int histogram_plane(Int offset, bool on) const {
    const float rounded = static_cast<float>(offset) / static_cast<float>(span) * static_cast<float>(steps);
    const int bin = exact ? place(offset).bin : static_cast<int>(rounded);
    return (bin < steps ? bin : steps - 1) + (on ? steps : 0);
  }

  /// Whether positions fit 32 bits.
  ISOKERN_INLINE bool is_narrow() const { return span * (steps + 2) <= INT32_MAX; }

  bool operator==(const Binning&) const = default;
};

/// Calls `give(plane, amount)` for what an event gives to its pixel.
template <Rule kRule, class Int, class Give>
ISOKERN_INLINE void share_out(const Binning& binning, Int offset, bool on, const Give& give) {
  if constexpr (kRule == Rule::count) {
    give(on ? 0 : binning.channels - 1, Int{1});
  } else if constexpr (kRule == Rule::voxel) {
    const Binning::Place place = binning.place(offset);
    const auto second = static_cast<Int>(place.rest);
    const auto first = static_cast<Int>(binning.span) - second;
    if (place.bin < binning.channels) give(place.bin, on ? first : -first);
    if (place.bin + 1 < binning.channels) give(place.bin + 1, on ? second : -second);
  } else if constexpr (kRule == Rule::histogram) {
    give(binning.histogram_plane(offset, on), Int{1});
  } else {
    const uint32_t exponent = binning.decay.exponent(0 - static_cast<std::make_unsigned_t<Int>>(offset));
    give(on ? 0 : 1,
         static_cast<Int>(kRule == Rule::latest ? INT32_MAX - exponent : dialect::decay_weight(exponent)));
    if (kRule == Rule::mean) give(on ? 2 : 3, Int{1});
  }
}

/// The bits of a cell in the output. `events` is the cell of a mean's further plane.
template <Rule kRule>
ISOKERN_INLINE uint64_t finish_cell(const Binning& binning, int64_t cell, int64_t events = 0) {
  const auto quotient = [cell](double divisor) {
    return bit_cast<uint32_t>(static_cast<float>(static_cast<double>(cell) / divisor));
  };
  if (cell == 0) return 0;
  if (kRule == Rule::voxel) return quotient(static_cast<double>(binning.span));
  if (kRule == Rule::histogram) return cell < binning.cutoff ? cell : binning.cutoff;
  if (kRule == Rule::latest) return dialect::decay_bits(static_cast<uint32_t>(INT32_MAX - cell));
  if (kRule == Rule::mean) return quotient(static_cast<double>(events) * 0x1p30);
  if (binning.dtype == DType::float32) return bit_cast<uint32_t>(static_cast<float>(cell));
  return binning.dtype == DType::float64 ? bit_cast<uint64_t>(static_cast<double>(cell)) : cell;
}

/// Calls `visitor` with the rule as a constant.
template <class Visitor>
auto visit_rule(Rule rule, const Visitor& visitor) {
  switch (rule) {
    case Rule::count: return visitor(std::integral_constant<Rule, Rule::count>());
    case Rule::voxel: return visitor(std::integral_constant<Rule, Rule::voxel>());
    case Rule::histogram: return visitor(std::integral_constant<Rule, Rule::histogram>());
    case Rule::latest: return visitor(std::integral_constant<Rule, Rule::latest>());
    case Rule::mean: break;
  }
  return visitor(std::integral_constant<Rule, Rule::mean>());
}

}  // namespace isokern::detail
