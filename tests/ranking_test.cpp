#include "core/ranking.hpp"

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

TEST(Ranking, SendsSmallUploadsToAnIntegratedGpu) {
  const std::vector gpus = {card("cuda:0", "RTX 4060", 24, true),
                            integrated(card("opencl:0", "Iris Xe", 96, false))};
  EXPECT_EQ(best(gpus, {.upload_bytes = 60 << 20}), "opencl:0");
  EXPECT_EQ(best(gpus, {.upload_bytes = 1 << 30}), "cuda:0");
  EXPECT_EQ(best({gpus[0]}, {.upload_bytes = 60 << 20}), "cuda:0");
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

}  // namespace
}  // namespace isokern::testing
