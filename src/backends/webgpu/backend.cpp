#include "backends/jit/backend.hpp"

#include <fmt/format.h>

#include <vector>

#include "backends/dispatch.hpp"
#include "backends/webgpu/runtime.hpp"
#include "core/process_local.hpp"

namespace isokern::detail {
namespace {

std::string api_name(WGPUBackendType type) {
  if (type == WGPUBackendType_Metal) return "metal";
  return type == WGPUBackendType_D3D12 ? "dx12" : "vulkan";
}

DeviceInfo description(WGPUAdapter adapter, size_t index) {
  WGPUAdapterInfo told{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  wgpuAdapterGetInfo(adapter, &told);
  DeviceInfo info{.name = fmt::format("webgpu:{}", index),
                  .backend = "webgpu",
                  .model = webgpu::text_of(told.device),
                  .integrated = told.adapterType == WGPUAdapterType_IntegratedGPU,
                  .software = told.adapterType == WGPUAdapterType_CPU,
                  .api = api_name(told.backendType)};
  wgpuAdapterInfoFreeMembers(told);
  return info;
}

std::atomic<bool> started{false};

// The instance and its adapters stay for the life of the process.
class WebgpuBackend final : public jit::JitBackend {
 public:
  WebgpuBackend() : JitBackend(DeviceKind::webgpu, "WebGPU", started) {}

 private:
  Inventory discover() override {
    WGPUInstanceExtras extras{};  // NOLINT(bugprone-invalid-enum-default-initialization)
    extras.chain.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras);
    extras.backends = WGPUInstanceBackend_Vulkan | WGPUInstanceBackend_Metal | WGPUInstanceBackend_DX12;
    WGPUInstanceDescriptor descriptor{};
    descriptor.nextInChain = &extras.chain;
    instance_ = wgpuCreateInstance(&descriptor);
    adapters_.resize(wgpuInstanceEnumerateAdapters(instance_, nullptr, nullptr));
    if (adapters_.empty())
      return {{}, "no Vulkan, Metal or DX12 driver was found; install your GPU's, or use cpu"};
    wgpuInstanceEnumerateAdapters(instance_, nullptr, adapters_.data());
    Inventory found;
    for (WGPUAdapter adapter : adapters_) found.devices.push_back(description(adapter, found.devices.size()));
    return found;
  }

  std::unique_ptr<jit::Runtime> open(int index) override {
    return webgpu::open_runtime(adapters_.at(index), inventory().devices.at(index));
  }

  WGPUInstance instance_ = nullptr;
  std::vector<WGPUAdapter> adapters_;
};

}  // namespace

Backend& webgpu_backend() { return process_local<WebgpuBackend>(); }

}  // namespace isokern::detail
