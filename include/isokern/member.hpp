#pragma once

#include <cstdint>

#include "isokern/detail/folding.hpp"
#include "isokern/detail/team_groups.hpp"
#include "isokern/reducers.hpp"
#include "isokern/view.hpp"

#pragma GCC visibility push(default)

namespace isokern {

/// The bytes to ask for so that a scratch view of these extents fits.
template <class T, class... Integers>
ISOKERN_INLINE constexpr int64_t scratch_bytes(Integers... extents) {
  return detail::ceil_div((int64_t{sizeof(T)} * ... * static_cast<int64_t>(extents)),
                          detail::kScratchAlignment) *
         detail::kScratchAlignment;
}

/// One thread of a team, as a Team's body gets it. All threads must reach a `team_` function that involves
/// the others at the same place in the code, outside any nested loop.
class Member {
 public:
  ISOKERN_INLINE explicit Member(const detail::TeamState& state) : state_(state) {}
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;

  ISOKERN_INLINE int64_t league_rank() const { return state_.league_rank; }
  ISOKERN_INLINE int64_t league_size() const { return state_.league_size; }
  ISOKERN_INLINE int team_rank() const { return state_.team_rank; }
  ISOKERN_INLINE int team_size() const { return state_.team_size; }
  ISOKERN_INLINE int vector_length() const { return state_.vector_length; }

  /// Waits for the team. What a thread wrote before it, the others can read after it.
  ISOKERN_INLINE void team_barrier() const {
#ifdef __CUDA_ARCH__
    __syncthreads();
#else
    if (state_.team_size > 1) detail::host_barrier(*state_.host);
#endif
  }

  /// Gives every thread the value that thread `rank` has.
  template <class T>
  ISOKERN_INLINE void team_broadcast(T& value, int rank) const {
    static_assert(std::is_trivially_copyable_v<T>, "team_broadcast takes a trivially copyable value");
    detail::expect_in_team(rank >= 0 && rank < team_size(),
                           "team_broadcast: the team has no thread of that rank");
    value = detail::ThreadGroup{state_}.from(value, rank, team_size());
  }

  /// The threads' values combined by rank, for all of them.
  template <class R>
  ISOKERN_INLINE typename R::Value team_reduce(const R& reducer, const typename R::Value& value) const {
    const detail::ThreadGroup threads{state_};
    const detail::Folding<R> op{reducer};
    return detail::group_total(threads, op, detail::group_sweep_up(threads, op, value));
  }

  /// The sum of the values of the threads before this one. `total`, if given, gets the sum of all.
  template <class T>
  ISOKERN_INLINE T team_scan(const T& value, T* total = nullptr) const {
    const detail::ThreadGroup threads{state_};
    const detail::Folding<Sum<T>> op{};
    const T node = detail::group_sweep_up(threads, op, value);
    const T sum = detail::group_total(threads, op, node);
    if (total != nullptr) *total = sum;
    if constexpr (detail::Nested<Sum<T>>) {
      detail::Carry<T> earlier;
      earlier.count = threads.rank;
      detail::group_blocks(threads, node, earlier.totals);
      return earlier.total(op);
    } else {
      return detail::group_prefix(threads, op, node, op.identity());
    }
  }

  /// The next piece of the team's scratch memory, which all its threads get alike. It is not cleared, and
  /// lives as long as the team. Running out is an error.
  template <class T, class... Integers>
  ISOKERN_INLINE View<T, sizeof...(Integers)> team_scratch(int level, Integers... extents) const {
    return is_fast(level) ? carve<T>(state_.of_team[0], extents...) : carve<T>(state_.of_team[1], extents...);
  }

  /// The same from this thread's own part, which its lanes share.
  template <class T, class... Integers>
  ISOKERN_INLINE View<T, sizeof...(Integers)> thread_scratch(int level, Integers... extents) const {
    return is_fast(level) ? carve<T>(state_.of_thread[0], extents...)
                          : carve<T>(state_.of_thread[1], extents...);
  }

  ISOKERN_INLINE friend const detail::TeamState& state_of(const Member& member) { return member.state_; }

 private:
  ISOKERN_INLINE static bool is_fast(int level) {
    detail::expect_in_team(level == 0 || level == 1,
                           "a scratch level is 0 or 1, and comes before the extents");
    return level == 0;
  }

  template <class T, class... Integers>
  ISOKERN_INLINE static View<T, sizeof...(Integers)> carve(detail::Arena& arena, Integers... extents) {
    static_assert(alignof(T) <= detail::kScratchAlignment, "scratch memory is aligned to 16 bytes");
    const int64_t bytes = scratch_bytes<T>(extents...);
    detail::expect_in_team(
        ((static_cast<int64_t>(extents) >= 0) && ... && (bytes <= arena.left)),
        "a scratch view does not fit; ask Team::with_scratch for the sum of scratch_bytes over the views");
    T* data = reinterpret_cast<T*>(arena.next);
    arena.next += bytes;
    arena.left -= bytes;
    return detail::ViewAccess::unowned<View<T, sizeof...(Integers)>>(data, {extents...});
  }

  mutable detail::TeamState state_;
};

/// Scopes for `single`.
struct PerTeam {
  ISOKERN_INLINE explicit PerTeam(const Member& thread) : member(thread) {}
  const Member& member;
};

struct PerThread {
  ISOKERN_INLINE explicit PerThread(const Member& thread) : member(thread) {}
  const Member& member;
};

/// Runs `body()` on one lane of the calling thread.
template <class Body>
ISOKERN_INLINE void single([[maybe_unused]] const PerThread& scope, const Body& body) {
#ifdef __CUDA_ARCH__
  if (threadIdx.x == 0) body();
  __syncwarp(detail::lanes_of(state_of(scope.member)).mask());
#else
  body();
#endif
}

/// Runs `body(value)` on one lane, and gives the result to the thread's others.
template <class Body, class T>
ISOKERN_INLINE void single(const PerThread& scope, const Body& body, T& value) {
  single(scope, [&] { body(value); });
#ifdef __CUDA_ARCH__
  value = detail::lanes_of(state_of(scope.member)).from(value, 0, detail::kMostLanes);
#endif
}

/// Runs `body()` once for the team. It is no barrier.
template <class Body>
ISOKERN_INLINE void single(const PerTeam& scope, const Body& body) {
  if (scope.member.team_rank() == 0) single(PerThread(scope.member), body);
}

/// Runs `body(value)` once, and gives the result to the whole team.
template <class Body, class T>
ISOKERN_INLINE void single(const PerTeam& scope, const Body& body, T& value) {
  single(scope, [&] { body(value); });
  scope.member.team_broadcast(value, 0);
}

}  // namespace isokern

#pragma GCC visibility pop
