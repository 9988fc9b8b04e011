#pragma once

#include <memory>
#include <string_view>

#include "isokern/detail/function_ref.hpp"
#include "isokern/events/events.hpp"
#include "ops/events/grid/kernels.hpp"

namespace isokern::detail {

/// Runs events through a Grid whose binning may depend on their time range.
struct Accumulation {
  std::string_view operation;
  events::Source& source;
  Device device;
  bool drops_off_sensor;
  /// Whether `plan` looks at the range. If it does, the range is guessed, the pass that fills the grid
  /// verifies the guess, and only a wrong guess costs a second pass.
  bool needs_times;
  /// The binning for a range of times. It throws InvalidArgument if the range is too long.
  FunctionRef<Binning(const TimeRange&)> plan;

  struct Result {
    std::unique_ptr<Grid> grid;
    int64_t events;
  };

  Result run() const;
};

}  // namespace isokern::detail
