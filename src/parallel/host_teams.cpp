#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <mutex>
#include <vector>

#include "backends/cpu/spin.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/team_state.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/parallel_for.hpp"
#include "parallel/tuning.hpp"

namespace isokern::detail {
namespace {

/// Unwinds the threads of a team after one of them has thrown. It is no std::exception, which a body might
/// catch.
struct TeamAbandoned {};

/// One team's scratch memory, which the teams that follow it reuse.
class HostScratch {
 public:
  explicit HostScratch(const TeamPlan& plan)
      : fast_bytes_(plan.scratch_bytes(0)),
        memory_(fast_bytes_ + plan.scratch_bytes(1) > 0
                    ? scratch<char>(Device(), fast_bytes_ + plan.scratch_bytes(1))
                    : nullptr) {}

  TeamState start(const TeamPlan& plan, int64_t league_rank, int team_rank) const {
    return TeamState::start(plan, league_rank, team_rank, {memory_.get(), memory_.get() + fast_bytes_});
  }

 private:
  int64_t fast_bytes_;
  std::shared_ptr<char> memory_;
};

}  // namespace

class HostTeam {
 public:
  HostTeam(const TeamPlan& plan, bool spins)
      : scratch(plan), offers(plan.team_size), size_(plan.team_size), spins_(spins) {}

  void barrier() {
    const int64_t round = round_;
    const auto is_over = [&] { return round_ != round || abandoned_; };
    if (++arrived_ == size_) {
      arrived_ = 0;
      wake([&] { ++round_; });
    } else if (!spins_ || !spin_until(is_over, tuning::parallel::kBarrierPatience)) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, is_over);
    }
    if (round_ == round) throw TeamAbandoned();  // NOLINT(bugprone-std-exception-baseclass)
  }

  void abandon() {
    wake([&] { abandoned_ = true; });
  }

  HostScratch scratch;
  /// Copies, since a thread that unwinds would take its own away.
  std::vector<std::vector<char>> offers;

 private:
  template <class Change>
  void wake(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change();
    changed_.notify_all();
  }

  int size_;
  bool spins_;
  std::atomic<int> arrived_{0};
  std::atomic<int64_t> round_{0};
  std::atomic<bool> abandoned_{false};
  std::mutex mutex_;
  std::condition_variable changed_;
};

void host_barrier(HostTeam& team) { team.barrier(); }

void host_exchange(HostTeam& team, int rank, const void* own, int source, void* received, int64_t bytes) {
  team.offers[rank].assign(static_cast<const char*>(own), static_cast<const char*>(own) + bytes);
  team.barrier();
  std::memcpy(received, team.offers[source].data(), std::min<size_t>(bytes, team.offers[source].size()));
  team.barrier();
}

namespace {

/// Gangs of real threads, each of which runs one team after another.
class Crews {
 public:
  Crews(const Team& team, const TeamPlan& plan) : plan_(plan), sharing_(team.league().sharing()) {
    const int cores = team.device().kind() == DeviceKind::serial ? 1 : threads();
    chunk_ = std::clamp<int64_t>(sharing_.chunk, 1, plan.league_size);
    chunks_ = (plan.league_size - 1) / chunk_ + 1;
    const auto count = std::clamp<int64_t>(cores / plan.team_size, 1, chunks_);
    while (std::ssize(crews_) < count) crews_.emplace_back(plan, plan.team_size <= cores);
  }

  int size() const { return static_cast<int>(crews_.size()) * plan_.team_size; }

  void work(int thread, FunctionRef<void(const TeamState&)> body) {
    try {
      take_chunks(thread / plan_.team_size, thread % plan_.team_size, body);
    } catch (const TeamAbandoned&) {  // NOLINT(bugprone-empty-catch): the thread that threw reports it.
    } catch (...) {
      for (HostTeam& crew : crews_) crew.abandon();
      throw;
    }
  }

 private:
  void take_chunks(int number, int rank, FunctionRef<void(const TeamState&)> body) {
    HostTeam& crew = crews_[number];
    if (sharing_.schedule == Schedule::fixed) {
      const auto start = [&](int64_t share) {
        return chunks_ / std::ssize(crews_) * share + std::min(share, chunks_ % std::ssize(crews_));
      };
      for (int64_t chunk = start(number); chunk < start(number + 1); ++chunk)
        run_chunk(crew, rank, chunk, body);
      return;
    }
    for (;;) {
      int64_t chunk = rank == 0 ? next_chunk_++ : 0;
      host_exchange(crew, rank, &chunk, 0, &chunk, sizeof(chunk));
      if (chunk >= chunks_) return;
      run_chunk(crew, rank, chunk, body);
    }
  }

  void run_chunk(HostTeam& crew, int rank, int64_t chunk, FunctionRef<void(const TeamState&)> body) const {
    const int64_t first = chunk * chunk_;
    for (int64_t k = 0; k < std::min(chunk_, plan_.league_size - first); ++k) {
      TeamState state = crew.scratch.start(plan_, first + k, rank);
      state.host = &crew;
      body(state);
      // The next team reuses the scratch.
      crew.barrier();
    }
  }

  const TeamPlan& plan_;
  Sharing sharing_;
  int64_t chunk_;
  int64_t chunks_;
  std::deque<HostTeam> crews_;
  std::atomic<int64_t> next_chunk_{0};
};

}  // namespace

void run_host_teams(const Team& team, FunctionRef<void(const TeamState&)> body) {
  const TeamPlan plan = plan_team(team, kMostTeamThreads);
  if (plan.league_size == 0) return;
  if (plan.team_size == 1) {
    return for_each_share(team.league(), [&](int64_t first, int64_t end) {
      const HostScratch scratch(plan);
      for (int64_t league_rank = first; league_rank < end; ++league_rank)
        body(scratch.start(plan, league_rank, 0));
    });
  }
  Crews crews(team, plan);
  run_whole_gang(crews.size(), [&](int thread, int) { crews.work(thread, body); });
}

}  // namespace isokern::detail
