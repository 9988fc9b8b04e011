#pragma once

#include "mpi/call.hpp"

namespace isokern::detail::distributed {

/// The sum of all ranks' elements in the fixed order, as a host array of no axes. Their dtype is one.
Array ordered_sum(Call& call, const Array& part, const Device& device);

}  // namespace isokern::detail::distributed
