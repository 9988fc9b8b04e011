#include <algorithm>
#include <nlohmann/json.hpp>

#include "backends/dispatch.hpp"
#include "core/backend.hpp"
#include "ops/registry.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace isokern::testing {
namespace {

using ::testing::HasSubstr;

TEST(DeviceNames, AreTrimmedAndCaseInsensitive) {
  EXPECT_EQ(Device("  CPU\n").name(), "cpu");
  EXPECT_EQ(Device("Serial").kind(), DeviceKind::serial);
  EXPECT_EQ(Device("AUTO").name(), "auto");
  for (const char* name :
       {"", "tpu", "cpu:0", "gpu:0", "cuda:", "cuda:-1", "cuda:x", "cuda:1:2", "vulkan:0"}) {
    EXPECT_ERROR(Device{name}, InvalidArgument, "unknown device");
    EXPECT_ERROR(is_available(name), InvalidArgument, "unknown device");
  }
}

TEST(DeviceNames, OfMissingDevicesSayWhy) {
  for (const auto& [family, built] :
       {std::pair("opencl", detail::kOpenclBuilt), {"webgpu", detail::kWebgpuBuilt}}) {
    EXPECT_ERROR(Device{std::string(family) + ":99"}, DeviceUnavailable,
                 !built ? "not built in" : (is_available(family) ? "no such index" : "driver"));
  }
  if (is_available("vulkan")) {
    EXPECT_EQ(Device(" Vulkan").kind(), DeviceKind::webgpu);
    EXPECT_ERROR(Device{"metal"}, DeviceUnavailable, "no adapter on that API here; use vulkan");
    EXPECT_ERROR(Device{"dx12"}, DeviceUnavailable, "no adapter on that API");
  }
  const char* reason =
      !detail::kCudaBuilt ? "not built in" : (is_available("cuda") ? "no such index" : "NVIDIA driver");
  EXPECT_ERROR(set_default_device("cuda:99"), DeviceUnavailable, reason);
  EXPECT_THAT(availability("cuda:99").reason, HasSubstr(reason));
  const auto is_card = [](const DeviceInfo& info) { return info.backend != "cpu" && !info.software; };
  EXPECT_EQ(is_available("gpu"), std::ranges::any_of(devices(), is_card));
  EXPECT_TRUE(is_available("cpu", DType::float64));
}

TEST(DeviceChoice, FollowsThePrecedence) {
  const Array input = Array::zeros({4}, DType::int32);
  const auto ran_on = [&](const ScanOptions& options = {}) {
    scan(input, options);
    return last_device().value_or("auto").name();
  };
  const ScopedVariable unset("ISOKERN_DEVICE", "");
  EXPECT_EQ(ran_on(), "cpu");
  const ScopedVariable variable("ISOKERN_DEVICE", " Serial ");
  EXPECT_EQ(ran_on(), "serial");
  set_default_device("auto");
  EXPECT_EQ(default_device().name(), "auto");
  EXPECT_EQ(ran_on(), "cpu");
  EXPECT_EQ(ran_on({.device = "serial"}), "serial");
  set_default_device(std::nullopt);

  const ScopedVariable wrong("ISOKERN_DEVICE", "tpu");
  EXPECT_ERROR(ran_on(), InvalidArgument, "ISOKERN_DEVICE: unknown device \"tpu\"");
  const ScopedVariable missing("ISOKERN_DEVICE", "cuda:99");
  EXPECT_ERROR(ran_on(), DeviceUnavailable, "ISOKERN_DEVICE: device cuda:99 is unavailable");
}

TEST(DeviceChoice, FollowsDataOnAGpu) {
  ISOKERN_NEEDS_CUDA();
  const Device gpu("gpu");
  const Array input = Array::zeros({4}, DType::int32, gpu);
  set_default_device("serial");
  for (const auto& asked : {std::optional<Device>(), std::optional<Device>("auto")}) {
    EXPECT_EQ(scan(input, {.device = asked}).device(), gpu);
    EXPECT_EQ(last_device(), gpu);
  }
  EXPECT_EQ(scan(input, {.device = "cpu"}).device(), gpu);
  EXPECT_EQ(last_device(), Device("cpu"));
  set_default_device(std::nullopt);

  const events::Events many = detail::random_events(1 << 24, {64, 64}, 1000, 1);
  set_threads(2);
  events::voxel_grid(many, {.device = "auto"});
  EXPECT_EQ(last_device(), gpu);
  events::voxel_grid(many.slice(0, 100), {.device = "auto"});
  EXPECT_EQ(last_device(), Device("cpu"));
  set_threads(std::nullopt);
}

TEST(ThreadCount, IsCappedByTheVariable) {
  const ScopedVariable one("ISOKERN_THREADS", "1");
  EXPECT_EQ(threads(), 1);
  set_threads(5);
  EXPECT_EQ(threads(), 5);
  set_threads(std::nullopt);
  const ScopedVariable wrong("ISOKERN_THREADS", "many");
  EXPECT_ERROR(threads(), InvalidArgument, "ISOKERN_THREADS must be a whole number");
  EXPECT_ERROR(set_threads(0), InvalidArgument, "from 1 to 1024");
}

TEST(Capabilities, ComeAsJson) {
  const auto report = nlohmann::json::parse(devices_json());
  EXPECT_EQ(report["devices"][0]["name"], "cpu");
  EXPECT_EQ(report["devices"][0]["threads"], threads());
  EXPECT_NE(report["devices"][0]["simd"], "");
  EXPECT_EQ(report["devices"][1]["threads"], 1);
  EXPECT_EQ(report["backends"][1]["built"], detail::kCudaBuilt);
  EXPECT_EQ(report["backends"][1]["available"], is_available("cuda"));
  for (size_t gpu = 2; gpu < report["devices"].size(); ++gpu) {
    for (const char* key :
         {"model", "memory_bytes", "compute_units", "fp64", "integrated", "software", "api", "same_as"})
      EXPECT_TRUE(report["devices"][gpu].contains(key));
  }
}

class Lifetime : public DeviceTest {};
ISOKERN_ON_EVERY_DEVICE(Lifetime);

TEST_P(Lifetime, ReopensAfterShutdown) {
  const Array input = random_array({300'000}, computable(DType::float64), 1).to(device);
  const Array before = scan(input);
  shutdown();
  shutdown();
  EXPECT_TRUE(same_bits(scan(input), before));
}

TEST_P(Lifetime, GoesOnAfterAFailedAllocation) {
  EXPECT_ERROR(Array::empty({int64_t{1} << 45}, DType::uint8, device), OutOfMemory, "32 TiB");
  EXPECT_ERROR(Array::empty({int64_t{1} << 40, int64_t{1} << 40}, DType::uint8, device), OutOfMemory,
               "too large");
  EXPECT_EQ(sum(vector_of(DType::int32, {1, 2}).to(device)).item<int64_t>(), 3);
}

TEST_P(Lifetime, OrdersWorkAcrossStreams) {
  const Array host = random_array({1 << 22}, DType::uint32, 2);
  const Stream first(device);
  const Stream second(device);
  Array sums;
  {
    const StreamScope scope(first);
    EXPECT_EQ(Stream::current(device).native_handle(), first.native_handle());
    sums = scan(host.to(device), {.op = Op::max});
    // Enough work to be still running when the second stream starts.
    const int repeats = device.is_gpu() && !detail::describe(device).software ? 49 : 3;
    for (int repeat = 0; repeat < repeats; ++repeat) scan(sums, {.op = Op::max, .out = sums});
    scan(sums, {.out = sums});
  }
  EXPECT_EQ(Stream::current(device).native_handle(), nullptr);
  second.wait_for(first);
  const StreamScope scope(second);
  EXPECT_TRUE(same_bits(sums, model_scan(model_scan(host, {.op = Op::max}))));
}

TEST_P(Lifetime, SharesArraysWithEveryOtherDevice) {
  const Array host = random_array({5'000'001}, DType::int32, 3);
  const Array input = host.to(device);
  for (const DeviceInfo& other : devices()) {
    EXPECT_TRUE(same_bits(input.to(other.name), host)) << other.name;
    const Array sums = scan(input.slice(0, 1000), {.dtype = DType::int32, .device = other.name});
    EXPECT_EQ(sums.device(), input.device());
    EXPECT_TRUE(same_bits(sums, model_scan(host.slice(0, 1000)))) << other.name;
  }
}

TEST_P(Lifetime, HandsARunningStateToTheCpuAndBack) {
  const Array host = random_array({30'000}, DType::float32, 4);
  const Array heads = random_flags({host.size()}, 9000, 5);
  const Array output = Array::empty(host.shape(), host.dtype());
  set_default_device("cpu");
  RunningScan running;
  RunningReduce greatest({.op = Op::argmax});
  RunningReduce total({.exact = true});
  for (int64_t first = 0; first < host.size(); first += 5000) {
    const Array chunk = host.slice(first, first + 5000).to(first % 10'000 == 0 ? device : Device());
    running.process(chunk,
                    {.segments = heads.slice(first, first + 5000), .out = output.slice(first, first + 5000)});
    greatest.add(chunk);
    total.add(chunk);
  }
  EXPECT_TRUE(same_bits(output, model_scan(host, {.segments = heads})));
  EXPECT_TRUE(same_bits(greatest.result(), model_reduce(host, Op::argmax)));
  EXPECT_TRUE(same_bits(total.result(), sum(host, {.exact = true})));
}

TEST_P(Lifetime, PassesTheSelftest) {
  const std::vector<std::pair<std::string_view, std::string_view>> pinned = {
#include "ops/selftest/digests.inc"
  };
  const bool is_webgpu = device.kind() == DeviceKind::webgpu;
  const bool has_float64 = is_available(device.name(), DType::float64);
  for_each_simd_target(device, [&] {
    const SelftestReport report = selftest(device);
    EXPECT_EQ(report.size() + report.skipped.size(), pinned.size() + detail::registered_operations().size());
    for (const auto& [name, reason] : report.skipped) {
      EXPECT_TRUE((!has_float64 && name.ends_with("float64")) || (is_webgpu && name.starts_with("simulated")))
          << name << ": " << reason;
    }
    for (const SelftestResult& result : report) {
      EXPECT_TRUE(result.passed()) << result.name;
      EXPECT_TRUE(!result.within_bound || is_webgpu) << result.name;
    }
  });
}

}  // namespace
}  // namespace isokern::testing
