#pragma once

#include "isokern/nested.hpp"
#include "isokern/parallel_reduce.hpp"

#ifdef __CUDACC__
#include "isokern/detail/cuda_teams.cuh"
#endif

#pragma GCC visibility push(default)

// Loops over a Team.
namespace isokern {

inline namespace ISOKERN_COMPILER_NAMESPACE {

/// Calls `body(member)` on every thread of every team. Throws InvalidArgument if the team or its scratch is
/// past the device's limit. On the CPU, an exception ends its team and reaches the caller.
template <class Body>
void parallel_for(const Team& team, const Body& body) {
  detail::check_captures(team.device(), body);
  if (!team.device().is_gpu())
    return detail::run_host_teams(team, [&](const detail::TeamState& state) { body(Member(state)); });
#ifdef __CUDACC__
  detail::expect_runs_lambdas(team.device());
  detail::cuda_teams(team, detail::portable(body));
#else
  detail::refuse_host_only_body(team.device());
#endif
}

/// The largest team size with which parallel_for can run this body, at the policy's vector length.
template <class Body>
int max_team_size(const Team& team, const Body& /*body*/) {
  if (!team.device().is_gpu()) return detail::kMostTeamThreads;
#ifdef __CUDACC__
  detail::expect_runs_lambdas(team.device());
  return detail::most_block_threads<detail::PortableBody<Body>>(detail::CudaScope(team.device())) /
         (team.vector_length() == kAuto ? detail::kMostLanes : team.vector_length());
#else
  detail::refuse_host_only_body(team.device());
#endif
}

}  // namespace ISOKERN_COMPILER_NAMESPACE

namespace detail {

template <class R, class Body>
struct TotalOfTeam {
  R reducer;
  Body body;
  View<typename R::Value, 1> totals;

  ISOKERN_INLINE void operator()(const Member& member) const {
    auto value = Folding<R>{reducer}.identity();
    with_values<R>(value, [&](auto&... values) { body(member, values...); });
    const auto total = member.team_reduce(reducer, value);
    single(PerTeam(member), [&] { totals(member.league_rank()) = total; });
  }
};

/// As a reducer, it hides that `R` may be several; as a body, it joins one team's total.
template <class R>
struct JoinTotals {
  using Value = typename R::Value;
  static constexpr bool kAnyOrder = kTakesAnyOrder<R>;

  R reducer;
  const Value* totals;

  ISOKERN_INLINE void init(Value& value) const { reducer.init(value); }
  ISOKERN_INLINE void join(Value& earlier, const Value& later) const { reducer.join(earlier, later); }
  ISOKERN_INLINE void operator()(int64_t team, Value& value) const { reducer.join(value, totals[team]); }
};

inline namespace ISOKERN_COMPILER_NAMESPACE {

/// Returns `finish(total)`.
template <class R, class Body, class Finish>
auto reduce_teams(const Team& team, const R& reducer, const Body& body, const Finish& finish) {
  const View<typename Folding<R>::Value, 1> totals(team.device(), team.league().end(), {.zeroed = false});
  isokern::parallel_for(team, TotalOfTeam<R, PortableBody<Body>>{reducer, portable(body), totals});
  const JoinTotals<R> join{reducer, totals.data()};
  return reduce_and(team.league(), join, join, finish);
}

}  // namespace ISOKERN_COMPILER_NAMESPACE
}  // namespace detail

inline namespace ISOKERN_COMPILER_NAMESPACE {

/// Calls `body(member, value)` on every thread, and combines the values by team rank and then by league
/// rank. The bits depend on the team size, and not on the device.
template <class R, class Body>
auto parallel_reduce(const Team& team, const R& reducer, const Body& body) {
  return detail::reduce_teams(team, reducer, body,
                              [&](const auto& total) { return detail::finished(reducer, total); });
}

template <class... Reducers, class Body>
auto parallel_reduce(const Team& team, const std::tuple<Reducers...>& reducers, const Body& body) {
  const auto several = std::make_from_tuple<detail::Several<Reducers...>>(reducers);
  return detail::reduce_teams(team, several, body, [&](const auto& total) { return several.results(total); });
}

}  // namespace ISOKERN_COMPILER_NAMESPACE
}  // namespace isokern

#pragma GCC visibility pop
