#include "backends/webgpu/connection.hpp"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "backends/cpu/spin.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::webgpu {
namespace {

Owned<WGPUBuffer> unchecked_buffer(WGPUDevice device, int64_t bytes, WGPUBufferUsage usage) {
  WGPUBufferDescriptor descriptor{};
  descriptor.usage = usage;
  descriptor.size = bytes;
  return own(wgpuDeviceCreateBuffer(device, &descriptor), wgpuBufferRelease);
}

WGPUFeatureName name_of(WGPUNativeFeature feature) { return static_cast<WGPUFeatureName>(feature); }

}  // namespace

Connection::Connection(WGPUAdapter adapter, const DeviceInfo& info)
    : name_(info.name), patience_(info.software ? 0 : 2000), guard_(patience_) {
  wgpuAdapterGetLimits(adapter, &limits_);
  WGPUDeviceDescriptor descriptor{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  descriptor.requiredLimits = &limits_;
  std::vector<WGPUFeatureName> features;
  for (const WGPUNativeFeature wanted : {WGPUNativeFeature_ShaderInt64, WGPUNativeFeature_ShaderF64}) {
    if (wgpuAdapterHasFeature(adapter, name_of(wanted)) != 0) features.push_back(name_of(wanted));
  }
  descriptor.requiredFeatureCount = features.size();
  descriptor.requiredFeatures = features.data();
  descriptor.uncapturedErrorCallbackInfo.userdata1 = descriptor.deviceLostCallbackInfo.userdata1 = this;
  descriptor.uncapturedErrorCallbackInfo.callback = [](const WGPUDevice*, WGPUErrorType,
                                                       WGPUStringView message, void* self, void*) {
    static_cast<Connection*>(self)->note(message);
  };
  descriptor.deviceLostCallbackInfo.mode = WGPUCallbackMode_AllowSpontaneous;
  descriptor.deviceLostCallbackInfo.callback = [](const WGPUDevice*, WGPUDeviceLostReason,
                                                  WGPUStringView message, void* self, void*) {
    static_cast<Connection*>(self)->lost_ = true;
    static_cast<Connection*>(self)->note(message);
  };
  // wgpu-native answers before it returns.
  const auto take = [](WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message, void* self,
                       void*) {
    static_cast<Connection*>(self)->device_ = device;
    if (status != WGPURequestDeviceStatus_Success) static_cast<Connection*>(self)->note(message);
  };
  wgpuAdapterRequestDevice(adapter, &descriptor,
                           {nullptr, WGPUCallbackMode_AllowSpontaneous, take, this, nullptr});
  check("open the device");
  queue_ = wgpuDeviceGetQueue(device_);
}

Connection::~Connection() {
  // Releasing a device waits for it, which would abort again.
  if (lost_) return;
  guard_.run([&] {
    wgpuQueueRelease(queue_);
    wgpuDeviceRelease(device_);
  });
}

bool Connection::has(WGPUNativeFeature feature) const {
  return wgpuDeviceHasFeature(device_, name_of(feature)) != 0;
}

void Connection::note(WGPUStringView message) {
  if (failure_.empty()) failure_ = trimmed(text_of(message));
}

void Connection::check(std::string_view action) {
  if (failure_.empty() && !lost_) return;
  throw BackendError(fmt::format("WebGPU could not {} on {}: {}", action, name_,
                                 failure_.empty() ? "the device was lost" : std::exchange(failure_, {})));
}

void Connection::run_guarded(FunctionRef<void()> call, std::string_view action) {
  check(action);
  if (!guard_.run(call)) {
    lost_ = true;
    // Any further call has the device tell what is wrong with it.
    unchecked_buffer(device_, sizeof(uint32_t), WGPUBufferUsage_Storage);
  }
  check(action);
}

WGPUSubmissionIndex Connection::submit(WGPUCommandEncoder encoder, std::string_view action) {
  const auto commands = own(wgpuCommandEncoderFinish(encoder, nullptr), wgpuCommandBufferRelease);
  WGPUCommandBuffer handle = commands.get();
  WGPUSubmissionIndex submission = 0;
  run_guarded([&] { submission = wgpuQueueSubmitForIndex(queue_, 1, &handle); }, action);
  return submission;
}

void Connection::wait(std::optional<WGPUSubmissionIndex> submission, const bool& done) {
  const auto is_done = [&] {
    wgpuDevicePoll(device_, 0, nullptr);
    return done;
  };
  // A driver that has gone to sleep wakes long after a short kernel ends.
  const auto poll = [&] {
    if (patience_.count() == 0 || !spin_until(is_done, patience_))
      wgpuDevicePoll(device_, 1, submission ? &*submission : nullptr);
  };
  run_guarded(poll, "finish its work");
}

void Connection::finish() {
  const auto note = [](WGPUQueueWorkDoneStatus, void* idle, void*) { *static_cast<bool*>(idle) = true; };
  idle_ = false;
  wgpuQueueOnSubmittedWorkDone(queue_, {nullptr, WGPUCallbackMode_AllowProcessEvents, note, &idle_, nullptr});
  wait(std::nullopt, idle_);
}

void* Connection::map(WGPUBuffer buffer, WGPUMapMode mode, int64_t bytes,
                      std::optional<WGPUSubmissionIndex> last_use) {
  const auto note = [](WGPUMapAsyncStatus status, WGPUStringView, void* mapped, void*) {
    *static_cast<bool*>(mapped) = status == WGPUMapAsyncStatus_Success;
  };
  mapped_ = false;
  wgpuBufferMapAsync(buffer, mode, 0, bytes,
                     {nullptr, WGPUCallbackMode_AllowProcessEvents, note, &mapped_, nullptr});
  wait(last_use, mapped_);
  if (!mapped_) throw BackendError(fmt::format("WebGPU could not map a buffer on {}", name_));
  return wgpuBufferGetMappedRange(buffer, 0, bytes);
}

Owned<WGPUBuffer> Connection::new_buffer(int64_t bytes, WGPUBufferUsage usage) {
  auto buffer = unchecked_buffer(device_, bytes, usage);
  try {
    check(fmt::format("allocate {}", format_bytes(static_cast<double>(bytes))));
  } catch (const BackendError& error) {
    // wgpu-native calls a lack of memory a validation error.
    if (!lost_) throw OutOfMemory(error.what());
    throw;
  }
  return buffer;
}

}  // namespace isokern::detail::webgpu
