#pragma once

#include <algorithm>
#include <cfloat>

#include "math/complex.hpp"
#include "ops/dsp/frames.hpp"

namespace isokern::detail {

namespace dialect {
#include "ops/dsp/framing.cl"
#include "ops/dsp/marks.cl"
}  // namespace dialect

/// With `unit` 2, for frames that are `in_pairs`.
inline dialect::Framing framing_of(const Frames& frames, int64_t unit = 1) {
  const auto word = [](int64_t value) { return static_cast<uint32_t>(value); };
  return {word(frames.pitch / unit), word(std::min<int64_t>(frames.length, INT32_MAX - 1) / unit),
          word(frames.per_row),      word(frames.first / unit),
          word(frames.hop / unit),   word(frames.step / unit),
          word(frames.gap / unit),   word(frames.lowest),
          word(frames.end),          word(frames.first_line),
          word(frames.exchanged),    word(frames.factors != nullptr),
          word(unit == 2),           frames.marking.mark,
          frames.marking.mask,       word(frames.marking.pitch),
          word(frames.skip / unit),  word(frames.window_length),
          word(frames.real_length),  0};
}

}  // namespace isokern::detail
