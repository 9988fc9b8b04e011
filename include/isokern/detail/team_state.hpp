#pragma once

#include <cstdint>
#include <cstdio>

#include "isokern/detail/function_ref.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/team.hpp"

#pragma GCC visibility push(default)

// What a thread of a team knows, and how it reaches the others.
namespace isokern::detail {

inline constexpr int kMostTeamThreads = 1024;
inline constexpr int kMostLanes = 32;
inline constexpr int64_t kScratchAlignment = 16;

/// A Team with every choice made, and each part of its scratch a multiple of the alignment.
struct TeamPlan {
  int64_t league_size;
  int team_size;
  int vector_length;
  ScratchBytes scratch[2];

  ISOKERN_INLINE int64_t scratch_bytes(int level) const {
    return scratch[level].per_team + team_size * scratch[level].per_thread;
  }
};

/// Throws InvalidArgument if the team does not fit `most_threads`, lanes included on a GPU, or the scratch.
TeamPlan plan_team(const Team& team, int most_threads);

struct Arena {
  char* next;
  int64_t left;
};

/// The barrier and the mailboxes of a team of CPU threads.
class HostTeam;

struct TeamState {
  int64_t league_rank;
  int64_t league_size;
  int team_rank;
  int team_size;
  int vector_length;
  Arena of_team[2];
  Arena of_thread[2];
  /// On a GPU, eight bytes of shared memory for each thread.
  uint64_t* mailboxes;
  HostTeam* host;

  /// `scratch` has the team's memory for each level.
  ISOKERN_INLINE static TeamState start(const TeamPlan& plan, int64_t league_rank, int team_rank,
                                        char* const (&scratch)[2]) {
    TeamState state{league_rank, plan.league_size, team_rank, plan.team_size, plan.vector_length, {},
                    {},          nullptr,          nullptr};
    ISOKERN_UNROLL
    for (int level = 0; level < 2; ++level) {
      const auto [per_team, per_thread] = plan.scratch[level];
      state.of_team[level] = {scratch[level], per_team};
      state.of_thread[level] = {scratch[level] + per_team + team_rank * per_thread, per_thread};
    }
    return state;
  }
};

void host_barrier(HostTeam& team);
/// Every thread offers `bytes` at `own`, and gets those that thread `source` offers.
void host_exchange(HostTeam& team, int rank, const void* own, int source, void* received, int64_t bytes);

/// Runs `body` on each thread of each team, with real threads within a team.
void run_host_teams(const Team& team, FunctionRef<void(const TeamState&)> body);

[[noreturn]] void refuse_in_team(const char* reason);

/// Throws InvalidArgument on the CPU; on a GPU it prints the reason and ends the kernel.
ISOKERN_INLINE void expect_in_team(bool holds, const char* reason) {
  if (holds) return;
#ifdef __CUDA_ARCH__
  printf("%s\n", reason);
  __trap();
#else
  refuse_in_team(reason);
#endif
}

}  // namespace isokern::detail

#pragma GCC visibility pop
