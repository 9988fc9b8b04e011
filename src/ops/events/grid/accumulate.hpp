#pragma once

#include <memory>

#include "ops/events/grid/kernels.hpp"
#include "ops/events/recipe.hpp"

namespace isokern::detail {

struct Accumulated {
  std::unique_ptr<Grid> grid;
  Survey survey;
  int64_t events = 0;
};

/// Runs events through a Grid. Where its binning depends on their time range, the range is guessed, the
/// pass that fills the grid verifies the guess, and only a wrong guess costs a second pass.
Accumulated accumulate(const Recipe& recipe, events::Source& source, const Device& device);

}  // namespace isokern::detail
