#include "isokern/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/backend.hpp"
#include "core/placement.hpp"
#include "core/process_local.hpp"
#include "core/ranking.hpp"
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
    {DeviceKind::opencl, "opencl",
     "OpenCL is not built in; install the OpenCL headers and build isokern again"},
    {DeviceKind::webgpu, "webgpu",
     "WebGPU is not built in; install wgpu-native and webgpu-headers from conda-forge and build isokern "
     "again"},
}};

const detail::Inventory& inventory_of(const GpuBackend& gpu) {
  if (detail::Backend* backend = detail::find_backend(gpu.kind)) return backend->inventory();
  thread_local detail::Inventory absent;
  return absent = {{}, std::string(gpu.if_not_built)};
}

[[noreturn]] void refuse(std::string_view name, std::string_view reason) {
  throw DeviceUnavailable(fmt::format("device {} is unavailable: {}", name, reason));
}

/// The devices of all back ends but the CPU's. Making the list starts their drivers.
struct AllGpus {
  std::vector<DeviceInfo> list;

  AllGpus() {
    for (const GpuBackend& gpu : kGpuBackends)
      std::ranges::copy(inventory_of(gpu).devices, std::back_inserter(list));
    detail::link_cards(list);
  }
};

[[noreturn]] void refuse_any_gpu() {
  std::string reasons;
  for (const GpuBackend& gpu : kGpuBackends) {
    const detail::Inventory& inventory = inventory_of(gpu);
    reasons +=
        fmt::format("{}{}: {}", reasons.empty() ? "" : ". ", gpu.name,
                    inventory.devices.empty() ? inventory.reason
                                              : "there are software devices alone, which must be named");
  }
  refuse("gpu", fmt::format("no back end sees a GPU ({})", reasons));
}

int find_index(const GpuBackend& gpu, std::string_view name, int64_t index) {
  const auto& [listed, reason] = inventory_of(gpu);
  const auto count = std::ssize(listed);
  if (count == 0) refuse(name, reason);
  if (index == kBest) return static_cast<int>(detail::best_of(listed) - listed.data());
  if (index >= count) {
    refuse(name, fmt::format("there is no such index; the last one is {}:{}", gpu.name, count - 1));
  }
  return static_cast<int>(index);
}

Device best_adapter_on(std::string_view api) {
  const auto& [listed, reason] = inventory_of(kGpuBackends.back());
  if (listed.empty()) refuse(api, reason);
  std::vector<DeviceInfo> adapters;
  std::ranges::copy_if(listed, std::back_inserter(adapters),
                       [&](const DeviceInfo& info) { return info.api == api; });
  if (adapters.empty())
    refuse(api, fmt::format("WebGPU has no adapter on that API here; use {}", listed[0].api));
  return detail::best_of(adapters)->name;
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
    json.update({{"integrated", info.integrated},
                 {"software", info.software},
                 {"api", info.api},
                 {"same_as", info.same_as},
                 {"fp32_math", info.fp32_math},
                 {"fp32_division", info.fp32_division}});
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
  if (text == "gpu") {
    const std::optional<Device> best = detail::best_gpu({});
    if (!best) refuse_any_gpu();
    *this = *best;
    is_any_gpu_ = true;
    return;
  }
  if (text == "metal" || text == "vulkan" || text == "dx12") {
    *this = best_adapter_on(text);
    return;
  }
  const std::string_view family = std::string_view(text).substr(0, text.find(':'));
  const bool numbered = family.size() < text.size();
  const int64_t index = numbered ? detail::parse_integer(text.substr(family.size() + 1)).value_or(-1) : kBest;

  const auto* gpu = std::ranges::find(kGpuBackends, family, &GpuBackend::name);
  if (gpu == kGpuBackends.end() || (numbered && index < 0)) {
    throw InvalidArgument(
        fmt::format("unknown device {}; use cpu, serial, cuda[:N], opencl[:N], webgpu[:N], metal, vulkan, "
                    "dx12, gpu or auto",
                    detail::quoted(name)));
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
  std::ranges::copy(detail::process_local<AllGpus>().list, std::back_inserter(all));
  return all;
}

const DeviceInfo& detail::describe(const Device& gpu) {
  const auto& [listed, reason] = backend_of(gpu).inventory();
  if (listed.empty()) refuse(gpu.name(), reason);
  return listed.at(gpu.index());
}

std::optional<Device> detail::best_gpu(const Demand& demand) {
  const DeviceInfo* best = best_of(process_local<AllGpus>().list, demand);
  return best != nullptr && !best->software ? std::optional<Device>(best->name) : std::nullopt;
}

std::optional<Device> detail::faster_gpu(const Demand& demand) {
  const DeviceInfo* fastest = fastest_of(process_local<AllGpus>().list, demand, threads());
  return fastest != nullptr ? std::optional<Device>(fastest->name) : std::nullopt;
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
  json["formats"] = {{"hdf5", ISOKERN_HDF5_BUILT != 0},
                     {"aedat4", ISOKERN_AEDAT_BUILT != 0},
                     {"npz", ISOKERN_NPZ_BUILT != 0},
                     {"audio", ISOKERN_AUDIO_BUILT != 0}};
  return json.dump(2);
}

Availability availability(std::string_view name, std::optional<DType> dtype) {
  try {
    detail::able_device(name, {.fp64 = dtype == DType::float64 || dtype == DType::complex128});
    return {true, ""};
  } catch (const Unsupported& error) {
    return {false, error.what()};
  } catch (const DeviceUnavailable& error) {
    return {false, error.what()};
  }
}

bool is_available(std::string_view name, std::optional<DType> dtype) {
  return availability(name, dtype).available;
}

std::string_view version() { return ISOKERN_VERSION; }

}  // namespace isokern
