#pragma once

#include <cstdint>

#include "math/wide.hpp"
#include "ops/events/summary.hpp"

// The representations' parameters, and binning.cl as C++ and CUDA.
namespace isokern::detail {

enum class Rule : uint8_t {
  count,      ///< An event adds 1 to the plane of its polarity.
  voxel,      ///< It gives shares of `span` to the two bins around its position.
  histogram,  ///< It adds 1 to the bin of its position.
  latest,     ///< A cell keeps the greatest key, which is that of the newest event.
  mean,       ///< It adds its weight, and 1 to a further plane two channels on.
};

/// Turns an age into the exponent of decay.cl.
struct Decay {
  uint64_t horizon = 0;  ///< From this age on, every value is 0.
  int left = 0;
  int right = 0;
  uint32_t factor = 0;

  bool operator==(const Decay&) const = default;
};

/// An event at `offset` from the origin has the position `offset * steps / span`, and the age `-offset`.
struct Binning {
  Rule rule = Rule::count;
  int width = 0;
  int height = 0;
  int channels = 0;
  /// Each polarity's first plane. A voxel grid's ON events start at 0.
  int on_plane = 0;
  int off_plane = 0;
  DType dtype = DType::float32;
  int steps = 0;
  int cutoff = 0;
  bool exact = false;  ///< Whether a histogram's bin is found in integers.
  Decay decay{};

  TimeRange accepted{};
  int64_t origin = 0;
  int64_t span = 1;
  float inverse_span = 1;

  ISOKERN_INLINE int64_t pixels() const { return int64_t{width} * height; }
  ISOKERN_INLINE int planes() const { return rule == Rule::mean ? 2 * channels : channels; }
  ISOKERN_INLINE int64_t offset_of(int64_t t) const {
    return static_cast<int64_t>(static_cast<uint64_t>(t) - static_cast<uint64_t>(origin));
  }

  /// Notes the event in `summary`, and tells whether it counts.
  ISOKERN_INLINE bool admit(const Event& event, int64_t index, Summary& summary) const {
    return event.admit(width, height, index, summary) && accepted.contains(event.t);
  }

  /// Whether positions fit 32 bits.
  ISOKERN_INLINE bool is_narrow() const { return span * (steps + 2) <= INT32_MAX; }

  bool operator==(const Binning&) const = default;
};

namespace dialect {

/// `Int` holds `span * (steps + 2)`, and every age.
template <detail::Rule kRule, class Int>
struct Binner {
  using u64 = std::make_unsigned_t<Int>;

  static constexpr u32 COUNT = kRule == detail::Rule::count;
  static constexpr u32 VOXEL = kRule == detail::Rule::voxel;
  static constexpr u32 HISTOGRAM = kRule == detail::Rule::histogram;
  static constexpr u32 LATEST = kRule == detail::Rule::latest;
  static constexpr u32 MEAN = kRule == detail::Rule::mean;

  static PORTABLE u64 widen(u32 word) { return word; }

#include "ops/events/binning.cl"

  PORTABLE explicit Binner(const Binning& binning)
      : channels(binning.channels),
        on_plane(binning.on_plane),
        off_plane(binning.off_plane),
        steps(binning.steps),
        cutoff(binning.cutoff),
        exact(binning.exact),
        horizon(binning.decay.horizon < ~u64{0} ? static_cast<u64>(binning.decay.horizon) : ~u64{0}),
        age_left(binning.decay.left),
        age_right(binning.decay.right),
        decay_factor(binning.decay.factor),
        output_bytes(binning.dtype == DType::float64 ? 8 : 4),
        float_output(binning.dtype == DType::float32 || binning.dtype == DType::float64) {}
};

}  // namespace dialect

template <Rule kRule, class Int>
ISOKERN_INLINE auto shares_of(const Binning& binning, Int offset, bool on) {
  return dialect::Binner<kRule, Int>(binning).shares_of(offset, on, binning.span, binning.inverse_span);
}

/// Calls `give(plane, amount)` for what an event gives to its pixel.
template <Rule kRule, class Int, class Give>
ISOKERN_INLINE void share_out(const Binning& binning, Int offset, bool on, const Give& give) {
  const auto shares = shares_of<kRule>(binning, offset, on);
  const auto plane = static_cast<int>(shares.plane);
  if (kRule != Rule::voxel || shares.first != 0) give(plane, static_cast<Int>(shares.first));
  if (shares.second != 0)
    give(plane + dialect::Binner<kRule, Int>(binning).next_plane(), static_cast<Int>(shares.second));
}

/// The bits of a cell in the output. `events` is the cell of a mean's further plane.
template <Rule kRule>
ISOKERN_INLINE uint64_t finish_cell(const Binning& binning, int64_t cell, int64_t events = 0) {
  return dialect::Binner<kRule, int64_t>(binning).finish_cell(cell,
                                                              kRule == Rule::mean ? events : binning.span);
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
