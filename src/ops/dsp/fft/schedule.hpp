#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ops/dsp/framing.hpp"

// Where the points of a line lie in shared memory, and how each pass finds them.
namespace isokern::detail {

namespace dialect {
#include "ops/dsp/fft/stage_shape.cl"
}

inline constexpr int64_t kBankBytes = 128;

/// Of a stage with these merged radices, but for its place in a transform and what depends on the launch.
dialect::Stage shape_in_tile(std::span<const int> radices, int64_t point_bytes);

std::vector<dialect::Pass> passes_of(std::span<const int> radices, const dialect::Stage& shape);

/// The place of each bin after the passes, zeros for a round that runs over, and then the passes.
std::vector<uint32_t> schedule_of(std::span<const dialect::Pass> passes, const dialect::Stage& shape);

}  // namespace isokern::detail
