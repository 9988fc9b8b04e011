#include <thread>

#include "support/devices.hpp"

// Loops whose bodies only a CPU can run.
namespace isokern::testing {
namespace {

TEST(PolicyArguments, AreCheckedWithAReason) {
  EXPECT_ERROR(MDRange<2>("cpu", {100, 100}, {95, 105}), InvalidArgument,
               "on axis 0, lower 100 is past upper 95");
  EXPECT_ERROR(MDRange<2>("cpu", {int64_t{1} << 32, int64_t{1} << 32}), InvalidArgument, "2^63 points");
  EXPECT_ERROR(Range("cpu", 1).shared({.chunk = -1}), InvalidArgument, "negative");
  const auto throws = [](int64_t i, int&) { throw std::runtime_error(std::to_string(i)); };
  EXPECT_ERROR(parallel_reduce(Range("cpu", 7, 100'000), Sum<int>(), throws), std::runtime_error, "7");
}

TEST(HostTeams, PassAnExceptionOnWithoutHanging) {
  const auto body = [](const Member& m) {
    if (m.league_rank() == 2 && m.team_rank() == 1) m.team_scratch<int>(0, 1);
    m.team_barrier();
  };
  EXPECT_ERROR(parallel_for(Team("cpu", 9, 3), body), InvalidArgument, "a scratch view does not fit");
}

TEST(HostTeams, GetRealThreadsWhileThePoolIsBusy) {
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      const auto body = [](const Member& m, int& total) { total += m.team_scan(1); };
      EXPECT_EQ(parallel_reduce(Team("cpu", 20, 4), Sum<int>(), body), 20 * 6);
    });
  }
}

}  // namespace
}  // namespace isokern::testing
