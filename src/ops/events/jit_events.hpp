#pragma once

#include "backends/jit/batch.hpp"
#include "core/dtypes.hpp"
#include "ops/events/binning.hpp"

// What binning.cl, summary.cl and sort.cl ask of the host.
namespace isokern::detail {

inline constexpr int64_t kSummaryWords = 5;
inline constexpr int64_t kMostTiles = 511;

inline jit::Constants with_rule(Rule rule, jit::Constants constants) {
  constants.insert(constants.end(), {{"COUNT", rule == Rule::count},
                                     {"VOXEL", rule == Rule::voxel},
                                     {"HISTOGRAM", rule == Rule::histogram},
                                     {"LATEST", rule == Rule::latest},
                                     {"MEAN", rule == Rule::mean}});
  return constants;
}

inline jit::Arguments rule_arguments(const Binning& binning) {
  return {{"width", binning.width},
          {"height", binning.height},
          {"channels", binning.channels},
          {"on_plane", binning.on_plane},
          {"off_plane", binning.off_plane},
          {"output_bytes", itemsize(binning.dtype)},
          {"float_output", is_float(binning.dtype)},
          {"steps", binning.steps},
          {"cutoff", binning.cutoff},
          {"exact", binning.exact},
          {"horizon", binning.decay.horizon},
          {"age_left", binning.decay.left},
          {"age_right", binning.decay.right},
          {"decay_factor", binning.decay.factor}};
}

}  // namespace isokern::detail
