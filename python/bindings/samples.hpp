#pragma once

#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "isokern/dsp/samples.hpp"

namespace isokern::python {

/// What DLPack does not carry of dsp::Samples: whether time is first, and the rate.
using Timing = std::pair<bool, std::optional<double>>;

inline dsp::Samples borrow(const Borrowed& array, const Timing& timing) {
  return {borrow(array), timing.first, timing.second};
}

}  // namespace isokern::python
