#pragma once

#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "isokern/dsp/convolve.hpp"

namespace isokern::python {

/// What DLPack does not carry of dsp::Samples: whether time is first, and the rate.
using Timing = std::pair<bool, std::optional<double>>;

inline dsp::Samples read_samples(Call& call, nb::handle array, const Timing& timing) {
  return {call.read(array), timing.first, timing.second};
}

inline dsp::ConvolveOptions convolve_options(Call& call, Given mode, Given method, Given axis, Given device,
                                             Given out) {
  return {dsp::parse_mode(text(mode)), dsp::parse_method(text(method)), optional_integer<int>("axis", axis),
          device_named(device), call.write(out)};
}

}  // namespace isokern::python
