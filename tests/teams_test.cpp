#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/reducers.hpp"

namespace isokern::testing {

using ::testing::Each;

class Teams : public DeviceTest {};
ISOKERN_ON(Teams, "serial", "cpu", "cuda");

/// Whole and partial warps, with and without lanes.
std::vector<Team> teams_on(const Device& device, int64_t league) {
  return {Team(device, league),        Team(device, league, kAuto, kAuto),
          Team(device, league, 1, 8),  Team(device, league, 3).shared({Schedule::dynamic, 2}),
          Team(device, league, 5, 20), Team(device, league, 37).shared({.chunk = 2})};
}

/// Each body counts the expectations that fail, by their kind.
struct Tally {
  View<int, 1> failures;

  explicit Tally(const Device& device) : failures(device, 12) {}
  ISOKERN_FUNCTION void expect(int kind, bool holds) const {
    if (!holds) atomic_inc(&failures(kind));
  }
  std::vector<int> counts() const { return Array(failures).to_vector<int>(); }
};

ISOKERN_LOOP_TEST(Teams, RunEachIndexOfANestedRangeOnce) {
  for (const Team& team : teams_on(device, 5)) {
    const View<int, 3> visits(device, 5, 7, 41);
    parallel_for(
        team, ISOKERN_LAMBDA(const Member& m) {
          const auto own = subview(visits, m.league_rank(), All{}, All{});
          const auto visit = [&](int64_t i, int64_t j) { atomic_inc(&own(i, j)); };
          parallel_for(TeamThreadRange(m, -3, 4), [&](int64_t i) {
            parallel_for(ThreadVectorRange(m, 41), [&](int64_t j) { visit(i + 3, j); });
          });
          parallel_for(TeamVectorRange(m, 7 * 41), [&](int64_t n) { visit(n / 41, n % 41); });
          parallel_for(TeamThreadMDRange(m, 7, 41),
                       [&](int64_t i, int64_t j) { single(PerThread(m), [&] { visit(i, j); }); });
          parallel_for(TeamVectorMDRange(m, 7, 1, 41), [&](int64_t i, int64_t, int64_t j) { visit(i, j); });
          if (m.team_rank() == m.team_size() - 1) parallel_for(ThreadVectorMDRange(m, 7, 41), visit);
          parallel_for(TeamVectorMDRange(m, 3, 0), visit);
        });
    EXPECT_THAT(Array(visits).to_vector<int>(), Each(5));
  }
}

ISOKERN_LOOP_TEST(Teams, GiveEveryThreadTheResultOfACollective) {
  for (const Team& team : teams_on(device, 3)) {
    const Tally tally(device);
    parallel_for(
        team, ISOKERN_LAMBDA(const Member& m) {
          const int rank = m.team_rank();
          const int size = m.team_size();
          Affine::Value told = Affine::at(rank);
          m.team_broadcast(told, size - 1);
          tally.expect(0, told.offset == Affine::at(size - 1).offset);
          int total = 0;
          tally.expect(
              1, m.team_scan(rank + 1, &total) == rank * (rank + 1) / 2 && total == size * (size + 1) / 2);
          Affine::Value all{1, 0};
          for (int k = 0; k < size; ++k) Affine().join(all, Affine::at(k));
          tally.expect(2, m.team_reduce(Affine(), Affine::at(rank)).offset == all.offset);
          int64_t once = 0;
          single(PerTeam(m), [&](int64_t& value) { value = m.league_rank() + 7; }, once);
          tally.expect(3, once == m.league_rank() + 7 && m.league_size() == 3);
          single(PerThread(m), [&](int64_t& value) { value = rank; }, once);
          tally.expect(4, once == rank);
          tally.expect(5, parallel_reduce(TeamThreadMDRange(m, 4, 8), Sum<int>(),
                                          [](int64_t, int64_t, int& count) { ++count; }) == 32);
          tally.expect(6, parallel_reduce(TeamVectorRange(m, 0), Product<int>(),
                                          [](int64_t, int& product) { product = 0; }) == 1);
        });
    EXPECT_THAT(tally.counts(), Each(0)) << team.team_size();
  }
}

ISOKERN_LOOP_TEST(Teams, KeepTheOrderOfOperands) {
  constexpr int kCount = 301;
  const View<uint32_t, 1> expected(Device(), kCount + 1);
  Affine::Value running{1, 0};
  for (int i = 0; i < kCount; ++i) {
    Affine().join(running, Affine::at(i));
    expected(i + 1) = running.offset;
  }
  const auto offsets = create_mirror_view_and_copy(expected, device);
  for (const Team& team : teams_on(device, 2)) {
    const Tally tally(device);
    parallel_for(
        team, ISOKERN_LAMBDA(const Member& m) {
          const auto compose = [](int64_t i, Affine::Value& map) { Affine().join(map, Affine::at(i)); };
          const auto check = [&](int kind, const auto& range) {
            tally.expect(kind, parallel_reduce(range, Affine(), compose) == offsets(kCount));
            const auto total =
                parallel_scan(range, Affine(), [&](int64_t i, Affine::Value& map, bool is_final) {
                  if (is_final) tally.expect(kind + 1, map.offset == offsets(i));
                  compose(i, map);
                });
            tally.expect(kind + 2, total.offset == offsets(kCount));
          };
          check(0, TeamThreadRange(m, kCount));
          check(3, TeamVectorRange(m, kCount));
          check(6, ThreadVectorRange(m, kCount));
        });
    EXPECT_THAT(tally.counts(), Each(0)) << team.team_size();
  }
}

std::vector<float> nested_sums(const Team& team, const Array& terms) {
  const View<const float, 1> x(terms.to(team.device()));
  const View<float, 1> sums(team.device(), 4);
  const auto [total, threads] = parallel_reduce(
      team, std::tuple(Sum<float>(), Sum<int>()), ISOKERN_LAMBDA(const Member& m, float& own, int& count) {
        const auto add = [&](int64_t i, float& sum) { sum += x(i); };
        const float found[] = {parallel_reduce(TeamThreadRange(m, x.size()), Sum<float>(), add),
                               parallel_reduce(TeamVectorRange(m, x.size()), Sum<float>(), add),
                               parallel_reduce(ThreadVectorRange(m, x.size()), Sum<float>(), add),
                               parallel_scan(TeamVectorRange(m, x.size()), Sum<float>(),
                                             [&](int64_t i, float& sum, bool) { add(i, sum); })};
        if (m.league_rank() == 0)
          single(PerTeam(m), [&] {
            for (int k = 0; k < 4; ++k) sums(k) = found[k];
          });
        own += x(m.league_rank() * m.team_size() + m.team_rank());
        ++count;
      });
  EXPECT_EQ(threads, team.league().end() * team.team_size());
  std::vector<float> results = Array(sums).to_vector<float>();
  results.push_back(total);
  return results;
}

TEST_P(Teams, SumWithBitsThatDependOnTheirShapeAlone) {
  const Array terms = random_array({5003}, DType::float32, 1);
  const auto exact = sum(terms, {.exact = true}).item<float>();
  for (const auto& [size, lanes] : {std::pair(1, 1), {1, 32}, {3, 4}, {11, 8}, {40, 1}}) {
    const std::vector<float> found = nested_sums(Team(device, 9, size, lanes), terms);
    EXPECT_EQ(found, nested_sums(Team("serial", 9, size, lanes).shared({Schedule::dynamic, 4}), terms));
    for (int k = 0; k < 4; ++k)
      EXPECT_NEAR(found[k], exact, 5003 * 0x1p-24 * 5003 * max(terms).item<float>());
  }
}

/// What a team's scans find before each term: over its threads and lanes, then over its threads.
Array team_prefixes(const Team& team, const Array& terms) {
  const View<const float, 1> x(terms.to(team.device()));
  const View<float, 2> before(team.device(), 2, x.size());
  parallel_for(
      team, ISOKERN_LAMBDA(const Member& m) {
        parallel_scan(TeamVectorRange(m, x.size()), Sum<float>(), [&](int64_t i, float& sum, bool is_final) {
          if (is_final) before(0, i) = sum;
          sum += x(i);
        });
        const float earlier = m.team_scan(x(m.team_rank()));
        single(PerThread(m), [&] { before(1, m.team_rank()) = earlier; });
      });
  return Array(before).to(Device());
}

TEST_P(Teams, ScanSumsThatNeverFall) {
  std::vector<float> terms = random_array({1001}, DType::float32, 2).to_vector<float>();
  for (float& term : terms) term = std::max(term, 0.0F);
  const auto expected = model_scan(Array::from(terms), {.exclusive = true}).to_vector<float>();
  for (const auto& [size, lanes] : {std::pair(1, 32), {3, 4}, {11, 8}, {40, 1}}) {
    const Array found = team_prefixes(Team(device, 1, size, lanes), Array::from(terms));
    EXPECT_TRUE(same_bits(found, team_prefixes(Team("serial", 1, size, lanes), Array::from(terms))));
    const float* sums = found.data<float>();
    EXPECT_TRUE(std::is_sorted(sums, sums + terms.size())) << size;
    EXPECT_NEAR(sums[terms.size() - 1], expected.back(), 1e-5 * expected.back());
    EXPECT_TRUE(std::equal(expected.begin(), expected.begin() + size, sums + terms.size())) << size;
  }
}

ISOKERN_LOOP_TEST(Teams, ShareScratchAcrossABarrier) {
  for (const int level : {0, 1}) {
    for (const Team& plain : teams_on(device, 7)) {
      const int64_t count = 7001;
      const Team team = plain.with_scratch(
          level, {scratch_bytes<char>(3) + scratch_bytes<int64_t>(count), scratch_bytes<int>(2, 2)});
      const Tally tally(device);
      parallel_for(
          team, ISOKERN_LAMBDA(const Member& m) {
            m.team_scratch<char>(level, 3);
            const auto shared = m.team_scratch<int64_t>(level, count);
            const auto own = m.thread_scratch<int>(level, 2, 2);
            single(PerThread(m), [&] { own(1, 1) = m.team_rank(); });
            parallel_for(TeamVectorRange(m, count), [&](int64_t i) { shared(i) = i + m.league_rank(); });
            m.team_barrier();
            parallel_for(TeamVectorRange(m, count), [&](int64_t i) {
              tally.expect(0, shared(count - 1 - i) == count - 1 - i + m.league_rank());
            });
            tally.expect(1, own(1, 1) == m.team_rank());
          });
      EXPECT_THAT(tally.counts(), Each(0));
    }
  }
}

ISOKERN_LOOP_TEST(Teams, RefuseWhatTheDeviceCannotHold) {
  const View<int, 0> threads(device);
  const auto body = ISOKERN_LAMBDA(const Member& m) {
    single(PerThread(m), [&] { atomic_inc(&threads()); });
  };
  const int most = max_team_size(Team(device, 1), body);
  parallel_for(Team(device, 1, most), body);
  parallel_for(Team(device, 0), body);
  EXPECT_EQ(Array(threads).item<int>(), most);
  EXPECT_ERROR(parallel_for(Team(device, 1, most + 1), body), InvalidArgument, "use a smaller team");
  const Team team(device, 1);
  parallel_for(team.with_scratch(0, {team.max_scratch_bytes(0)}), body);
  EXPECT_ERROR(parallel_for(team.with_scratch(0, {team.max_scratch_bytes(0) + 1}), body), InvalidArgument,
               "or use level 1");
  EXPECT_ERROR(Team(device, -1), InvalidArgument, "cannot have -1 teams");
  EXPECT_ERROR(Team(device, 1, 0), InvalidArgument, "at least 1");
  EXPECT_ERROR(team.with_scratch(2, {}), InvalidArgument, "0 and 1");
}

}  // namespace isokern::testing
