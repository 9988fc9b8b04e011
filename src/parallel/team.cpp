#include "isokern/team.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/backend.hpp"
#include "core/text.hpp"
#include "isokern/detail/team_state.hpp"
#include "isokern/error.hpp"
#include "isokern/parallel_for.hpp"

namespace isokern {
namespace {

constexpr int64_t kMostHostFastScratch = 1 << 20;
constexpr int64_t kMostLargeScratch = int64_t{1} << 30;

int checked_size(std::string_view name, int size) {
  if (size < 1 && size != kAuto)
    throw InvalidArgument(fmt::format("Team: the {} must be at least 1, or kAuto, not {}", name, size));
  return size;
}

int64_t checked_league(int64_t size) {
  if (size < 0) throw InvalidArgument(fmt::format("Team: a league cannot have {} teams", size));
  return size;
}

void check_level(int level) {
  if (level != 0 && level != 1)
    throw InvalidArgument(fmt::format("Team: the scratch levels are 0 and 1, not {}", level));
}

int64_t aligned(int64_t bytes) {
  return detail::ceil_div(bytes, detail::kScratchAlignment) * detail::kScratchAlignment;
}

}  // namespace

Team::Team(const Device& device, int64_t league_size, int team_size, int vector_length)
    : league_(device, checked_league(league_size)),
      team_size_(checked_size("team size", team_size)),
      vector_length_(checked_size("vector length", vector_length)) {
  if (vector_length != kAuto)
    vector_length_ = static_cast<int>(std::bit_floor<unsigned>(std::min(vector_length, detail::kMostLanes)));
}

Team Team::with_scratch(int level, const ScratchBytes& bytes) const {
  check_level(level);
  for (const int64_t part : {bytes.per_team, bytes.per_thread}) {
    if (part < 0 || part > kMostLargeScratch) {
      throw InvalidArgument(
          fmt::format("Team: scratch must be from 0 to {} bytes, not {}", kMostLargeScratch, part));
    }
  }
  Team team = *this;
  team.scratch_[level] = bytes;
  return team;
}

Team Team::shared(const Sharing& sharing) const {
  Team team = *this;
  team.league_ = league_.shared(sharing);
  return team;
}

int64_t Team::max_scratch_bytes(int level) const {
  check_level(level);
  detail::expect_runs_lambdas(device());
  if (level == 1) return kMostLargeScratch;
  if (!device().is_gpu()) return kMostHostFastScratch;
  return detail::backend_of(device()).shared_bytes(device().index()) -
         detail::kMostTeamThreads * int64_t{sizeof(uint64_t)};
}

detail::TeamPlan detail::plan_team(const Team& team, int most_threads) {
  const bool on_gpu = team.device().is_gpu();
  TeamPlan plan{team.league().end(), team.team_size(), team.vector_length(), {}};
  if (plan.vector_length == kAuto) plan.vector_length = on_gpu ? kMostLanes : 1;
  const int largest = on_gpu ? most_threads / plan.vector_length : most_threads;
  if (plan.team_size == kAuto) plan.team_size = on_gpu ? largest : 1;
  if (plan.team_size > largest) {
    throw InvalidArgument(
        fmt::format("Team: {} runs this body in teams of {} threads at most, with {} lanes each, not {}; use "
                    "a smaller team, or kAuto",
                    team.device().name(), largest, plan.vector_length, plan.team_size));
  }
  for (int level = 0; level < 2; ++level) {
    plan.scratch[level] = {aligned(team.scratch(level).per_team), aligned(team.scratch(level).per_thread)};
    if (plan.scratch_bytes(level) == 0) continue;
    const int64_t most = team.max_scratch_bytes(level);
    while (team.team_size() == kAuto && plan.team_size > 1 && plan.scratch_bytes(level) > most)
      plan.team_size /= 2;
    if (plan.scratch_bytes(level) > most) {
      throw InvalidArgument(
          fmt::format("Team: a team on {} has {} of level {} scratch at most, not {}; ask for less{}",
                      team.device().name(), format_bytes(static_cast<double>(most)), level,
                      format_bytes(static_cast<double>(plan.scratch_bytes(level))),
                      level == 0 ? ", or use level 1" : ""));
    }
  }
  return plan;
}

void detail::refuse_in_team(const char* reason) { throw InvalidArgument(reason); }

}  // namespace isokern
