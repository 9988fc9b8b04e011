#pragma once

#include "bindings.hpp"
#include "isokern/dsp/design.hpp"

namespace isokern::python {

/// A name and its parameters, of which the first may be None.
using NamedWindow = nb::tuple;

inline dsp::Window window_of(const NamedWindow& window) {
  dsp::Window result{text(window[0])};
  if (window.size() > 1) result.beta = optional_real(window[1]);
  for (size_t k = 2; k < window.size(); ++k) result.more.push_back(real(window[k]));
  return result;
}

/// A window without a name is given by its samples.
inline dsp::Window window_of(const std::optional<NamedWindow>& window) {
  return window ? window_of(*window) : dsp::Window();
}

}  // namespace isokern::python
