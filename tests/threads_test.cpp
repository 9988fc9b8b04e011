#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <set>
#include <thread>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "isokern/detail/cpu_engine.hpp"
#include "ops/arrays/operators.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace isokern::testing {
namespace {

class Threads : public ::testing::Test {
 protected:
  void SetUp() override { set_threads(4); }
  void TearDown() override { set_threads(std::nullopt); }

  static bool holds_in_forked_child(const std::function<bool()>& check) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      _exit(check() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
  }

  Array input = random_array({1'000'000}, DType::float32, 1);
  std::string expected = digest(scan(input, {.device = "serial"}));
};

size_t threads_used(const Device& device) {
  const auto ids = parallel_map(Range(device, 100), [](int64_t) { return std::this_thread::get_id(); });
  return std::set(ids.begin(), ids.end()).size();
}

TEST_F(Threads, AreAsManyAsAskedFor) {
  EXPECT_EQ(threads_used("cpu"), 4U);
  EXPECT_EQ(threads_used("serial"), 1U);
}

TEST_F(Threads, StayCappedAfterALargeTeam) {
  parallel_for(Team("cpu", 1, 32), [](const Member& member) { member.team_barrier(); });
  std::atomic<size_t> most = 0;
  parallel_for(Range("cpu", 4), [&](int64_t i) {
    if (i == 0) most = threads_used("cpu");
  });
  EXPECT_EQ(most, 1U);
}

TEST(BareCount, IsARange) {
  EXPECT_EQ(parallel_reduce(5, Sum<int64_t>{}, [](int64_t i, int64_t& sum) { sum += i; }), 10);
  EXPECT_EQ(parallel_scan(5, Sum<int64_t>{}, [](int64_t i, int64_t& sum, bool) { sum += i; }), 10);
}

TEST_F(Threads, RethrowTheExceptionOfTheLowestIndex) {
  const auto fail_from_30 = [](int64_t i) {
    return i < 30 ? std::string("fine") : throw std::runtime_error("index " + std::to_string(i));
  };
  for (int repeat = 0; repeat < 20; ++repeat)
    EXPECT_ERROR(parallel_map(Range("cpu", 100), fail_from_30), std::runtime_error, "index 30");
  EXPECT_THAT(parallel_map(Range("cpu", 30), fail_from_30), ::testing::Each("fine"));
}

TEST_F(Threads, LetAnExceptionOutOfAScan) {
  struct Line {
    static float load(int64_t i) { return i == 500'000 ? throw std::runtime_error("bad element") : 1.0F; }
    static void store(int64_t, float, float) {}
  };
  EXPECT_ERROR(detail::scan_line(4, detail::Add<float>{}, Line{}, 1'000'000), std::runtime_error,
               "bad element");
}

TEST_F(Threads, Nest) {
  std::atomic<int> calls = 0;
  parallel_for(Range("cpu", 8), [&](int64_t) { parallel_for(Range("cpu", 100), [&](int64_t) { ++calls; }); });
  EXPECT_EQ(calls, 800);
  EXPECT_ERROR(parallel_for(Range("cpu", 8), [](int64_t) { shutdown(); }), InvalidArgument,
               "inside a parallel loop");
}

TEST_F(Threads, WorkInAForkedChild) {
  std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) scan(input, {.device = "cpu"});
  });
#ifdef ADDRESS_SANITIZER
  // GCC's sanitizer forks with its allocator's locks held, so here the parent's workers must be idle.
  busy.request_stop();
  busy.join();
  scan(input, {.device = "cpu"});
#endif
  for (int repeat = 0; repeat < 10; ++repeat) {
    EXPECT_TRUE(holds_in_forked_child(
        [&] { return digest(scan(input, {.device = "cpu"})) == expected && threads_used("cpu") == 4; }));
  }
}

TEST_F(Threads, RefuseAGpuInAForkedChild) {
  for (const char* name : {"cuda", "opencl", "webgpu"}) {
    if (!is_available(name)) continue;
    const Device gpu(name);
    EXPECT_TRUE(holds_in_forked_child([&] {
      try {
        scan(Array::zeros({1}, DType::float64), {.device = gpu});
      } catch (const DeviceUnavailable&) {
        return true;
      }
      return false;
    })) << name;
    Array on_gpu = input.to(gpu);
    EXPECT_TRUE(holds_in_forked_child([&] {
      try {
        scan(std::exchange(on_gpu, {}));
      } catch (const DeviceUnavailable& error) {
        shutdown();
        return std::string(error.what()).find("forked") != std::string::npos && !is_available(name);
      }
      return false;
    })) << name;
  }
}

TEST_F(Threads, SurviveShutdownDuringCalls) {
  std::jthread closer([](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1))) shutdown();
  });
  for (int repeat = 0; repeat < 50; ++repeat) EXPECT_EQ(digest(scan(input, {.device = "cpu"})), expected);
}

TEST_F(Threads, StopWhenInterrupted) {
  const auto stop = [] { throw std::runtime_error("stop"); };
  {
    const detail::InterruptScope scope(stop);
    EXPECT_ERROR(scan(input, {.device = "cpu"}), std::runtime_error, "stop");
    EXPECT_ERROR(sum(input, {.exact = true, .device = "serial"}), std::runtime_error, "stop");
  }
  EXPECT_EQ(digest(scan(input, {.device = "cpu"})), expected);
}

// The caller's check for interrupts holds it up while it owes the others the total of a block.
TEST_F(Threads, ScanPastOneThatStalls) {
  const auto stall = [] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); };
  const Array heads = random_flags(input.shape(), 100'000, 2);
  const std::string segmented = digest(scan(input, {.segments = heads, .device = "serial"}));
  const Array in_place = Array::empty(input.shape(), input.dtype());
  copy(in_place, input);
  const detail::InterruptScope scope(stall);
  EXPECT_EQ(digest(scan(input, {.device = "cpu"})), expected);
  EXPECT_EQ(digest(scan(input, {.segments = heads, .device = "cpu"})), segmented);
  EXPECT_EQ(digest(scan(in_place, {.device = "cpu", .out = in_place})), expected);
}

TEST_F(Threads, IgnoreTheCallersFloatMode) {
  const Array tiny = Array::from(std::vector<float>(300'000, 0x1p-149F));
  const auto results = [&] {
    RunningReduce running({.device = "cpu"});
    running.add(input.slice(0, 777'777));
    return digest(scan(tiny, {.device = "cpu"})) + digest(sum(tiny, {.exact = true, .device = "cpu"})) +
           digest(scan(input, {.initial = 0.1, .device = "serial"})) + digest(running.result()) +
           digest(events::voxel_grid(detail::random_events(9999, {32, 32}, 777, 1), {.device = "cpu"}));
  };
  const std::string standard = results();
  std::fenv_t saved;
  std::fegetenv(&saved);
  std::fesetround(FE_DOWNWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | 0x8040);  // Flush to zero, and read subnormals as zero.
#endif
  shutdown();  // New workers inherit the mode.
  const std::string unusual = results();
  const int rounding = std::fegetround();
  std::fesetenv(&saved);
  EXPECT_EQ(unusual, standard);
  EXPECT_EQ(rounding, FE_DOWNWARD);
}

TEST(HostOnlyLoop, IsRefusedOnAGpu) {
  ISOKERN_NEEDS_CUDA();
  EXPECT_ERROR(parallel_for(Range("cuda", 1), [](int64_t) {}), Unsupported, "compile it with nvcc");
}

}  // namespace
}  // namespace isokern::testing
