#pragma once

#include "isokern/detail/nested_loops.hpp"

#pragma GCC visibility push(default)

// Loops within a Team's body. None ends in a barrier, a body must not write to locals declared outside it,
// and no loop nests in one over lanes.
namespace isokern {

/// Defines `Name(member, [begin,] end)` and `MDName(member, extent0, extent1, ...)`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ISOKERN_DEFINE_NESTED(Name, MDName, level)                                           \
  struct Name : detail::NestedRange<level, 1> {                                              \
    template <class M>                                                                       \
    ISOKERN_INLINE Name(const M& member, int64_t begin, int64_t end)                         \
        : NestedRange(detail::nested_interval<level>(member, begin, end)) {}                 \
    template <class M>                                                                       \
    ISOKERN_INLINE Name(const M& member, int64_t count) : Name(member, 0, count) {}          \
  };                                                                                         \
  template <int Rank>                                                                        \
  struct MDName : detail::NestedRange<level, Rank> {                                         \
    template <class M, class... Integers>                                                    \
    ISOKERN_INLINE MDName(const M& member, Integers... extents)                              \
        : detail::NestedRange<level, Rank>(detail::nested_box<level>(member, extents...)) {} \
  };                                                                                         \
  template <class M, class... Integers>                                                      \
  ISOKERN_FUNCTION MDName(const M&, Integers...) -> MDName<sizeof...(Integers)>
// NOLINTEND(bugprone-macro-parentheses)

/// Over the team's threads, all of which must reach it. All lanes of a thread run its indices.
ISOKERN_DEFINE_NESTED(TeamThreadRange, TeamThreadMDRange, detail::Level::threads);
/// Over all lanes of all threads, so that each index runs once.
ISOKERN_DEFINE_NESTED(TeamVectorRange, TeamVectorMDRange, detail::Level::threads_and_lanes);
/// Over the calling thread's lanes.
ISOKERN_DEFINE_NESTED(ThreadVectorRange, ThreadVectorMDRange, detail::Level::lanes);
#undef ISOKERN_DEFINE_NESTED

template <detail::Level L, int Rank, class Body>
ISOKERN_INLINE void parallel_for(const detail::NestedRange<L, Rank>& range, const Body& body) {
  detail::nested_for(range, body);
}

/// Every thread and lane that took part gets the result. Its bits depend on the team size and the vector
/// length, and not on the device.
template <detail::Level L, int Rank, class R, class Body>
ISOKERN_INLINE auto parallel_reduce(const detail::NestedRange<L, Rank>& range, const R& reducer,
                                    const Body& body) {
  return detail::finished(reducer, detail::nested_reduce(range, reducer, body));
}

/// Likewise; all get the total.
template <detail::Level L, int Rank, class R, class Body>
ISOKERN_INLINE typename R::Value parallel_scan(const detail::NestedRange<L, Rank>& range, const R& reducer,
                                               const Body& body) {
  return detail::nested_scan(range, reducer, body);
}

}  // namespace isokern

#pragma GCC visibility pop
