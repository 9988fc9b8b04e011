#include "isokern/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <tuple>

#include "core/backend.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "isokern/version.hpp"

namespace isokern {
namespace {

constexpr int64_t kBest = -1;

struct GpuBackend {
  DeviceKind kind;
  std::string_view name;
  std::string_view if_not_built;
};

constexpr std::array<GpuBackend, 3> kGpuBackends = {{
    {DeviceKind::cuda, "cuda", "CUDA is not built in; install the CUDA toolkit and build isokern again"},
    {DeviceKind::opencl, "opencl", "OpenCL is not built in; this version runs on cpu, serial and cuda"},
    {DeviceKind::webgpu, "webgpu", "WebGPU is not built in; this version runs on cpu, serial and cuda"},
}};

const detail::Inventory& inventory_of(const GpuBackend& gpu) {
  if (detail::Backend* backend = detail::find_backend(gpu.kind)) return backend->inventory();
  thread_local detail::Inventory absent;
  return absent = {{}, std::string(gpu.if_not_built)};
}

[[noreturn]] void refuse(std::string_view name, std::string_view reason) {
  throw DeviceUnavailable(fmt::format("device {} is unavailable: {}", name, reason));
}

int best_index(const std::vector<DeviceInfo>& gpus) {
  const auto merit = [](const DeviceInfo& gpu) { return std::tuple(!gpu.integrated, gpu.compute_units); };
  return static_cast<int>(std::ranges::max_element(gpus, {}, merit) - gpus.begin());
}

int find_index(const GpuBackend& gpu, std::string_view name, int64_t index) {
  const detail::Inventory& inventory = inventory_of(gpu);
  const auto count = std::ssize(inventory.devices);
  if (count == 0) refuse(name, inventory.reason);
  if (index == kBest) return best_index(inventory.devices);
  if (index >= count) {
    refuse(name, fmt::format("there is no such index; the last one is {}:{}", gpu.name, count - 1));
  }
  return static_cast<int>(index);
}

nlohmann::ordered_json to_json(const DeviceInfo& info) {
  nlohmann::ordered_json json = {{"name", info.name},
                                 {"backend", info.backend},
                                 {"model", info.model},
                                 {"memory_bytes", info.memory_bytes},
                                 {"compute_units", info.compute_units},
                                 {"fp64", info.fp64}};
  if (info.backend == "cpu") {
    json.update({{"simd", info.simd}, {"threads", info.threads}});
  } else {
    json["integrated"] = info.integrated;
  }
  return json;
}

}  // namespace

Device::Device(std::string_view name) {
  const std::string text = detail::folded(name);
  if (text == "cpu") return;
  if (text == "serial" || text == "auto") {
    kind_ = text == "serial" ? DeviceKind::serial : DeviceKind::automatic;
    return;
  }
  std::string_view family = std::string_view(text).substr(0, text.find(':'));
  const bool numbered = family.size() < text.size();
  const int64_t index = numbered ? detail::parse_integer(text.substr(family.size() + 1)).value_or(-1) : kBest;
  if (text == "gpu") family = "cuda";
  if (text == "metal" || text == "vulkan" || text == "dx12") family = "webgpu";

  const auto* gpu = std::ranges::find(kGpuBackends, family, &GpuBackend::name);
  if (gpu == kGpuBackends.end() || (numbered && index < 0)) {
    throw InvalidArgument(
        fmt::format("unknown device {}; use cpu, serial, cuda, cuda:N, gpu or auto", detail::quoted(name)));
  }
  kind_ = gpu->kind;
  index_ = find_index(*gpu, text, index);
}

std::string Device::name() const {
  if (kind_ == DeviceKind::cpu) return "cpu";
  if (kind_ == DeviceKind::serial) return "serial";
  if (kind_ == DeviceKind::automatic) return "auto";
  return fmt::format("{}:{}", std::ranges::find(kGpuBackends, kind_, &GpuBackend::kind)->name, index_);
}

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all = detail::backend_of(Device()).inventory().devices;
  for (const GpuBackend& gpu : kGpuBackends) {
    std::ranges::copy(inventory_of(gpu).devices, std::back_inserter(all));
  }
  return all;
}

std::string devices_json() {
  nlohmann::ordered_json json = {{"version", version()}};
  for (const DeviceInfo& info : devices()) json["devices"].push_back(to_json(info));
  json["backends"].push_back({{"name", "cpu"}, {"built", true}, {"available", true}, {"reason", ""}});
  for (const GpuBackend& gpu : kGpuBackends) {
    const detail::Inventory& inventory = inventory_of(gpu);
    json["backends"].push_back({{"name", gpu.name},
                                {"built", detail::find_backend(gpu.kind) != nullptr},
                                {"available", !inventory.devices.empty()},
                                {"reason", inventory.reason}});
  }
  return json.dump(2);
}

Availability availability(std::string_view name, std::optional<DType> dtype) {
  try {
    const Device device(name);
    if (device.is_gpu() && dtype == DType::float64 &&
        !detail::backend_of(device).inventory().devices.at(device.index()).fp64) {
      return {false, fmt::format("device {} has no float64; use float32 or another device", device.name())};
    }
    return {true, ""};
  } catch (const DeviceUnavailable& error) {
    return {false, error.what()};
  }
}

bool is_available(std::string_view name, std::optional<DType> dtype) {
  return availability(name, dtype).available;
}

void shutdown() {
  for (const GpuBackend& gpu : kGpuBackends) {
    if (detail::Backend* backend = detail::find_backend(gpu.kind)) backend->shutdown();
  }
  detail::backend_of(Device()).shutdown();
}

std::string_view version() { return ISOKERN_VERSION; }

}  // namespace isokern
