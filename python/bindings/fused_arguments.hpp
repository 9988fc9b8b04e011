#pragma once

#include <optional>

#include "bindings.hpp"
#include "isokern/detail/number.hpp"

namespace isokern::python {

/// Python's numbers, which are weak, and NumPy's real scalars, which are not. None for anything else.
std::optional<detail::Number> number_of(nb::handle value);

}  // namespace isokern::python
