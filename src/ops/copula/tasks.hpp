#pragma once

#include <algorithm>
#include <cstdint>

#include "isokern/detail/threads.hpp"
#include "ops/copula/tuning.hpp"

// Long work on the host that Ctrl-C can stop.
namespace isokern::detail {

/// As for_each_task, for tasks that may take seconds and call InterruptScope::poll(). That throws on every
/// thread once it has on the caller's, which goes on polling until the last task has ended.
void for_each_long_task(int threads, int64_t count, FunctionRef<void(int64_t, int)> body);

/// Runs `body(i)` for each i from `begin` to `end`, and polls now and then.
template <class Body>
void for_each_polled(int64_t begin, int64_t end, const Body& body) {
  for (int64_t first = begin; first < end; first += tuning::kTurnsPerPoll) {
    if (first > begin) InterruptScope::poll();
    for (int64_t i = first, last = std::min(first + tuning::kTurnsPerPoll, end); i < last; ++i) body(i);
  }
}

}  // namespace isokern::detail
