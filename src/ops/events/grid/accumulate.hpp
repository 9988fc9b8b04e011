#pragma once

#include <memory>

#include "isokern/detail/function_ref.hpp"
#include "ops/events/grid/kernels.hpp"
#include "ops/events/grid_spec.hpp"

namespace isokern::detail {

/// What the time axis and the cells' capacity depend on.
struct Extent {
  TimeRange times;
  int64_t events = 0;
};

struct Accumulated {
  std::unique_ptr<Grid> grid;
  Summary summary;
  int64_t events = 0;
  Binning binning{};
};

/// Runs events through a Grid. Where its binning depends on their time range, the range is guessed, the
/// pass that fills the grid verifies the guess, and only a wrong guess costs a second pass.
Accumulated accumulate(const GridSpec& grid_spec, events::Source& source, const Device& device);
Accumulated accumulate(const GridSpec& grid_spec, const events::Events& events, const Device& device);

/// The same for a part of a stream. `of_whole` turns the part's extent into that of the stream.
Accumulated accumulate(const GridSpec& grid_spec, const events::Events& part, const Device& device,
                       FunctionRef<Extent(const Extent&)> of_whole);

}  // namespace isokern::detail
