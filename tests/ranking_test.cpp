#include "core/ranking.hpp"

#include <array>
#include <cmath>

#include "ops/copula/work.hpp"
#include "ops/dsp/work.hpp"
#include "support/devices.hpp"

namespace isokern::testing {
namespace {

DeviceInfo card(const std::string& name, const std::string& model, int units, bool fp64,
                const std::string& api = "") {
  return {.name = name,
          .backend = name.substr(0, name.find(':')),
          .model = model,
          .compute_units = units,
          .fp64 = fp64,
          .api = api};
}

DeviceInfo integrated(DeviceInfo info) {
  info.integrated = true;
  return info;
}

DeviceInfo software(DeviceInfo info) {
  info.software = true;
  return info;
}

std::string best(std::vector<DeviceInfo> gpus, const detail::Demand& demand = {}) {
  detail::link_cards(gpus);
  const DeviceInfo* found = detail::best_of(gpus, demand);
  return found != nullptr ? found->name : "none";
}

TEST(Ranking, PrefersDiscreteThenComputeUnits) {
  const DeviceInfo built_in = integrated(card("opencl:0", "Iris Xe", 96, false));
  const DeviceInfo small = card("opencl:1", "Radeon RX 6400", 12, true);
  EXPECT_EQ(best({built_in, small}), "opencl:1");
  EXPECT_EQ(best({built_in, small, card("opencl:2", "Radeon RX 6800", 60, true)}), "opencl:2");
  EXPECT_EQ(best({built_in, card("webgpu:0", "Arc A770", 0, false)}), "webgpu:0");
  EXPECT_EQ(best({card("cuda:0", "RTX 4080", 76, true), card("opencl:0", "Arc A380", 128, false)}), "cuda:0");
  EXPECT_EQ(best({}), "none");
}

TEST(Ranking, PutsSoftwareLastWhateverItCanDo) {
  const DeviceInfo pocl = software(card("opencl:0", "EPYC", 128, true));
  EXPECT_EQ(best({pocl, integrated(card("webgpu:0", "Apple M2", 0, false))}, {.fp64 = true}), "webgpu:0");
  EXPECT_EQ(best({pocl, card("cuda:0", "T4", 40, true), card("opencl:1", "T4", 40, true)}), "cuda:0");
}

TEST(Ranking, AsksForFp64OnlyWhereItIsNeeded) {
  const std::vector gpus = {card("opencl:0", "Arc A770", 512, false),
                            integrated(card("opencl:1", "Radeon 780M", 6, true))};
  EXPECT_EQ(best(gpus), "opencl:0");
  EXPECT_EQ(best(gpus, {.fp64 = true}), "opencl:1");
}

TEST(Ranking, TakesTheEntryOfACardThatCanDoTheMost) {
  using detail::Divides;
  using detail::math_demand;
  DeviceInfo opencl = integrated(card("opencl:0", "Intel(R) Iris(R) Xe", 96, false));
  const DeviceInfo webgpu = integrated(card("webgpu:0", "Intel(R) Iris(R) Xe (TGL GT2)", 0, false));
  const DeviceInfo lesser = integrated(card("opencl:1", "Radeon 780M", 6, true));
  EXPECT_EQ(best({opencl, lesser, webgpu}), "opencl:0");
  opencl.fp32_division = false;
  EXPECT_EQ(best({opencl, lesser, webgpu}), "webgpu:0");
  EXPECT_EQ(best({opencl}), "opencl:0");

  opencl.fp64 = true;
  EXPECT_EQ(best({opencl, webgpu}), "opencl:0");
  EXPECT_EQ(best({opencl, webgpu}, math_demand(DType::complex64, Divides::no)), "opencl:0");
  EXPECT_EQ(best({opencl, webgpu}, math_demand(DType::complex128, Divides::yes)), "opencl:0");
  EXPECT_EQ(best({opencl, webgpu}, math_demand(DType::float32, Divides::yes)), "webgpu:0");
  opencl.fp32_math = false;
  EXPECT_EQ(best({opencl, webgpu}, math_demand(DType::float32, Divides::no)), "webgpu:0");
}

TEST(Ranking, KnowsACardBehindSeveralDrivers) {
  std::vector gpus = {card("cuda:0", "NVIDIA H100", 132, true),
                      card("cuda:1", "NVIDIA H100", 132, true),
                      card("opencl:0", "NVIDIA H100", 264, true, "NVIDIA CUDA"),
                      card("opencl:1", "NVIDIA H100", 264, true, "NVIDIA CUDA"),
                      card("opencl:2", "Intel(R) Arc(TM) A380", 128, false, "Intel"),
                      card("webgpu:0", "Intel(R) Arc(tm) A380 (DG2)", 0, false, "vulkan"),
                      card("webgpu:1", "Intel(R) Arc(TM) A380", 0, false, "dx12")};
  EXPECT_EQ(best(gpus), "cuda:0");
  detail::link_cards(gpus);
  std::vector<std::string> twins;
  std::ranges::transform(gpus, std::back_inserter(twins), &DeviceInfo::same_as);
  EXPECT_THAT(twins, ::testing::ElementsAre("", "", "cuda:0", "cuda:1", "", "opencl:2", "opencl:2"));
}

using detail::Work;

DeviceInfo h100(const std::string& name = "cuda:0") {
  DeviceInfo info = card(name, "NVIDIA H100 80GB HBM3", 132, !name.starts_with("webgpu"));
  info.memory_bytes = int64_t{80} << 30;
  return info;
}

std::string automatic(std::vector<DeviceInfo> gpus, const detail::Demand& demand, int threads) {
  detail::link_cards(gpus);
  const DeviceInfo* found =
      detail::may_repay_a_gpu(demand.work, threads) ? detail::fastest_of(gpus, demand, threads) : nullptr;
  return found != nullptr ? found->name : "cpu";
}

Array floats(int64_t count) { return Array::zeros({}, DType::float32).broadcast_to({count}); }

constexpr int64_t kGridBytes = int64_t{640} * 480 * 5 * 4;

/// Milliseconds for host data on an H100 and its 16 cores, as measured for version 0.1.0.
struct Recorded {
  const char* name;
  int64_t bytes;
  double serial;
  double cpu;
  double gpu;
  const char* device = "cuda:0";
  bool fp64 = false;
};

constexpr Recorded kRecorded[] = {
    {"scan 2^26", 8 << 26, 53.9, 5.7, 15.8},
    {"sum 2^27", 4 << 27, 49.1, 6.17, 21},
    {"exact sum 2^26", 8 << 26, 88.7, 7.92, 26.9, "cuda:0", true},
    {"voxel 2^24 from Python", (13 << 24) + kGridBytes, 117, 18.2, 21.4},
    {"convolve 2^26, 16 taps", 8 << 26, 114, 10.7, 22.3},
    {"convolve 2^26, 1024 taps", 8 << 26, 177, 16.2, 19.2},
    {"rfft 2^25", 8 << 25, 68, 9.55, 14.3},
    {"gaussian pair 2^23", 40 << 23, 107, 7.92, 59.2, "cuda:0", true},
    {"vine log-likelihood 2^18", 80 << 18, 278, 19.1, 2.46, "cuda:0", true},
    {"vine sample 2^17", 80 << 17, 264, 18.9, 1.55, "cuda:0", true},
    {"voxel 2^24", (13 << 24) + kGridBytes, 98.4, 15, 15.3},
    {"voxel 2^22", (13 << 22) + kGridBytes, 26.5, 4.73, 3.54},
    {"voxel 2^19", (13 << 19) + kGridBytes, 4.31, 1.32, 1},
    {"voxel 2^24", (13 << 24) + kGridBytes, 98.4, 15, 17.7, "opencl:0"},
    {"voxel 2^22", (13 << 22) + kGridBytes, 26.5, 4.73, 5.2, "opencl:0"},
    {"voxel 2^19", (13 << 19) + kGridBytes, 4.31, 1.32, 1.57, "opencl:0"},
    {"voxel 2^24", (13 << 24) + kGridBytes, 98.4, 15, 19.3, "webgpu:0"},
    {"voxel 2^22", (13 << 22) + kGridBytes, 26.5, 4.73, 5.9, "webgpu:0"},
    {"voxel 2^19", (13 << 19) + kGridBytes, 4.31, 1.32, 2.44, "webgpu:0"},
};

TEST(Auto, TakesTheDeviceThatWasMeasuredFaster) {
  std::vector<std::string> missed;
  for (const Recorded& row : kRecorded) {
    const detail::Demand demand{.fp64 = row.fp64, .work = {row.bytes, row.serial * 1e6}};
    const double taken = automatic({h100(row.device)}, demand, 16) == "cpu" ? row.cpu : row.gpu;
    EXPECT_LT(taken, 1.4 * std::min(row.cpu, row.gpu)) << row.name << " on " << row.device;
    if (taken > std::min(row.cpu, row.gpu)) missed.emplace_back(row.name);
  }
  // The model takes every kernel to gain from each thread, and these gained less.
  EXPECT_THAT(missed, ::testing::IsSubsetOf({"voxel 2^22", "voxel 2^19"}));
}

TEST(Auto, KnowsWhatOneCoreTakes) {
  const auto expect_ms = [](const Work& work, double measured) {
    EXPECT_NEAR(std::log2(work.core_ns / 1e6 / measured), 0, 0.5) << measured;
  };
  const Array signal = floats(1 << 26);
  expect_ms(detail::direct_work(signal, signal, 16), 93.7);
  expect_ms(detail::overlap_save_work(signal, floats(1024), signal, 1024), 179);
  expect_ms(detail::overlap_save_work(floats(1 << 22), floats(16384), floats(1 << 22), 16384), 12);
  expect_ms(detail::transform_work(floats(1 << 25), floats(1 << 25), 1024), 54);
  expect_ms(detail::transform_work(floats(1 << 24), floats(1 << 24), 65536), 32.1);
  expect_ms(detail::pair_work(copula::Family::gaussian, false, 1 << 23, DType::float64, 3), 107);
  expect_ms(detail::pair_work(copula::Family::gaussian, false, 1 << 20, DType::float32, 3), 4.59);
  using enum copula::Family;
  expect_ms(detail::fit_work(1859, 4, 3, std::array{indep, gaussian, student, clayton, gumbel, frank, joe}),
            28.8);
}

TEST(Auto, MovesMoreWorkWhereThreadsAreFew) {
  const Array signal = floats(1 << 25);
  const detail::Demand filter = detail::math_demand(
      DType::float32, detail::Divides::no, detail::overlap_save_work(signal, floats(2048), signal, 2048));
  EXPECT_EQ(automatic({h100()}, filter, 2), "cuda:0");
  EXPECT_EQ(automatic({h100()}, filter, 16), "cpu");
  EXPECT_EQ(automatic({h100()}, {.work = detail::direct_work(signal, signal, 1024)}, 16), "cuda:0");
  // To stage a scan takes a thread longer than to do it.
  EXPECT_EQ(automatic({h100()}, {.work = {8 << 26, 53.9e6}}, 1), "cpu");
}

TEST(Auto, CountsNoThreadThatWouldBeIdle) {
  // This took 0.13 ms with 16 threads at hand, of which it uses two, and 0.06 ms on the GPU.
  Work pairs = detail::pair_work(copula::Family::student, false, 8426, DType::float64);
  EXPECT_EQ(automatic({h100()}, {.fp64 = true, .work = pairs}, 16), "cuda:0");
  pairs.most_threads = 16;
  EXPECT_EQ(automatic({h100()}, {.fp64 = true, .work = pairs}, 16), "cpu");
}

TEST(Auto, WeighsEachCard) {
  const detail::Demand vine{.fp64 = true, .work = {80 << 18, 278e6}};
  DeviceInfo gaming = card("cuda:0", "NVIDIA GeForce RTX 4060", 24, true);
  EXPECT_EQ(automatic({gaming}, vine, 16), "cpu");
  EXPECT_EQ(automatic({gaming}, vine, 2), "cuda:0");
  EXPECT_EQ(automatic({gaming}, {.work = vine.work}, 16), "cuda:0");
  EXPECT_EQ(automatic({gaming, h100("cuda:1"), h100("opencl:0")}, vine, 2), "cuda:1");

  const DeviceInfo built_in = integrated(card("opencl:0", "Iris Xe", 96, false));
  EXPECT_EQ(automatic({built_in}, {.work = vine.work}, 4), "opencl:0");
  EXPECT_EQ(automatic({built_in}, {.work = vine.work}, 16), "cpu");
  EXPECT_EQ(automatic({built_in}, vine, 1), "cpu");
}

TEST(Auto, NeverTakesWhatWouldFailOrChangeBits) {
  const Work heavy{1 << 20, 1e9};
  EXPECT_EQ(automatic({software(card("opencl:0", "EPYC", 128, true))}, {.work = heavy}, 1), "cpu");
  EXPECT_EQ(automatic({h100("webgpu:0")}, {.work = heavy}, 1), "webgpu:0");
  EXPECT_EQ(automatic({h100("webgpu:0")}, {.fp32_math = true, .work = heavy}, 1), "cpu");
  const Array row = floats(1 << 27);
  const detail::Demand long_row{.work = detail::transform_work(row, row, row.size())};
  EXPECT_EQ(automatic({h100()}, long_row, 1), "cuda:0");
  EXPECT_EQ(automatic({h100("opencl:0")}, long_row, 1), "cpu");
}

TEST(Auto, LooksForNoGpuInASmallCall) {
  for (const int threads : {1, 16}) {
    EXPECT_FALSE(detail::may_repay_a_gpu({}, threads));
    EXPECT_FALSE(
        detail::may_repay_a_gpu(detail::transform_work(floats(1 << 16), floats(1 << 16), 1024), threads));
    EXPECT_FALSE(
        detail::may_repay_a_gpu(detail::pair_work(copula::Family::joe, true, 1024, DType::float64), threads));
  }
}

}  // namespace
}  // namespace isokern::testing
