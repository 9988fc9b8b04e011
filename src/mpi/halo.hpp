#pragma once

#include <algorithm>
#include <vector>

#include "mpi/call.hpp"

namespace isokern::detail::distributed {

/// The indices from `first` to `end`.
struct Interval {
  int64_t first;
  int64_t end;

  int64_t size() const { return std::max<int64_t>(end - first, 0); }
  Interval within(const Interval& other) const {
    return {std::max(first, other.first), std::min(end, other.end)};
  }
  Interval shifted(int64_t distance) const { return {first + distance, end + distance}; }
};

/// Fetches stretches of a vector whose parts begin at `starts`, and which repeats once on either side. Every
/// rank can tell what each one `needs`. The result has this rank's stretches, on the host.
std::vector<Array> fetch(Call& call, const Array& part, const std::vector<int64_t>& starts,
                         FunctionRef<std::vector<Interval>(int rank)> needs);

}  // namespace isokern::detail::distributed
