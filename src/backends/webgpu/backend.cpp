#include "backends/jit/backend.hpp"

#include <fmt/format.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "backends/dispatch.hpp"
#include "backends/webgpu/runtime.hpp"
#include "core/platform.hpp"
#include "core/process_local.hpp"
#include "isokern/error.hpp"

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

/// Mesa asks Wayland which GPU has the display. Where there is no session, Wayland's library prints an error
/// each time; this drops that one message, and prints its others as it would.
void excuse_missing_display() {
  using Log = void (*)(const char*, va_list);
  if (std::getenv("XDG_RUNTIME_DIR") != nullptr) return;
  void* wayland = platform::open_library("libwayland-client.so.0");
  void* set_log = wayland != nullptr ? platform::find_symbol(wayland, "wl_log_set_handler_client") : nullptr;
  if (set_log == nullptr) return;
  reinterpret_cast<void (*)(Log)>(set_log)([](const char* format, va_list arguments) {
    if (!std::string_view(format).starts_with("error: XDG_RUNTIME_DIR"))
      std::vfprintf(stderr, format, arguments);
  });
}

std::atomic<bool> started{false};

// The instance and its adapters stay for the life of the process.
class WebgpuBackend final : public jit::JitBackend {
 public:
  WebgpuBackend() : JitBackend(DeviceKind::webgpu, "WebGPU", started) {}

 private:
  Inventory discover() override {
    excuse_missing_display();
    WGPUInstanceExtras extras{};  // NOLINT(bugprone-invalid-enum-default-initialization)
    extras.chain.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras);
    extras.backends = WGPUInstanceBackend_Vulkan | WGPUInstanceBackend_Metal | WGPUInstanceBackend_DX12;
    WGPUInstanceDescriptor descriptor{};
    descriptor.nextInChain = &extras.chain;
    try {
      instance_ = wgpuCreateInstance(&descriptor);
    } catch (const Unsupported& unloaded) {
      return {{}, unloaded.what()};
    }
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
