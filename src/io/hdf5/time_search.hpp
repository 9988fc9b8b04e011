#pragma once

#include "io/hdf5/layouts.hpp"

namespace isokern::detail::hdf5 {

/// Finds a range of times in a file that says that it is sorted; none in any other. The claim is checked
/// first, since any program may have edited the file.
std::optional<FoundRuns> search(const EventTable& table, std::optional<int64_t> t_start,
                                std::optional<int64_t> t_end);

}  // namespace isokern::detail::hdf5
