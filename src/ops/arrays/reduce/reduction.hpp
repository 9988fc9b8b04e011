#pragma once

#include "isokern/detail/running_state.hpp"
#include "isokern/detail/tree.hpp"
#include "ops/arrays/arithmetic.hpp"

namespace isokern::detail {

/// A reduction whose arguments have been checked.
struct Reduction {
  Arithmetic arithmetic;
  bool rounds_once = false;  ///< For an exact sum of floats.

  /// Fills the contiguous `output`, of any shape, with the results along `axes`, which ascend.
  void run(const Device& device, const Array& input, Shape axes, const Array& output) const;

  /// A copy of `earlier`, which holds `position` elements, with `count` more from element `first` of the
  /// contiguous `input`.
  RunningState advance(const Device& device, const RunningState& earlier, int64_t position,
                       const Array& input, int64_t first, int64_t count) const;

  /// The result of a state that holds some elements, as a host array of no axes.
  Array result_of(const RunningState& state) const;

  /// As run(), for contiguous lines, which may lie elsewhere or be more than a launch takes.
  void run_packed(const Device& device, const Array& input, const BatchShape& shape,
                  const Array& output) const;
};

}  // namespace isokern::detail
