#include "backends/webgpu/connection.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::webgpu {

Connection::Connection(WGPUAdapter adapter, std::string name) : name_(std::move(name)) {
  wgpuAdapterGetLimits(adapter, &limits_);
  WGPUDeviceDescriptor descriptor{};
  descriptor.requiredLimits = &limits_;
  descriptor.uncapturedErrorCallbackInfo.userdata1 = descriptor.deviceLostCallbackInfo.userdata1 = this;
  descriptor.uncapturedErrorCallbackInfo.callback = [](const WGPUDevice*, WGPUErrorType type,
                                                       WGPUStringView message, void* self, void*) {
    static_cast<Connection*>(self)->note(type, message);
  };
  descriptor.deviceLostCallbackInfo.mode = WGPUCallbackMode_AllowSpontaneous;
  descriptor.deviceLostCallbackInfo.callback = [](const WGPUDevice*, WGPUDeviceLostReason,
                                                  WGPUStringView message, void* self, void*) {
    static_cast<Connection*>(self)->lost_ = true;
    static_cast<Connection*>(self)->note(WGPUErrorType_Unknown, message);
  };
  // wgpu-native answers before it returns.
  const auto take = [](WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message, void* self,
                       void*) {
    static_cast<Connection*>(self)->device_ = device;
    if (status != WGPURequestDeviceStatus_Success)
      static_cast<Connection*>(self)->note(WGPUErrorType_Unknown, message);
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

void Connection::note(WGPUErrorType type, WGPUStringView message) {
  if (!failure_.empty()) return;
  failure_ = trimmed(text_of(message));
  out_of_memory_ = type == WGPUErrorType_OutOfMemory;
}

void Connection::check(std::string_view action) {
  if (failure_.empty() && !lost_) return;
  const std::string message =
      fmt::format("WebGPU could not {} on {}: {}", action, name_,
                  failure_.empty() ? "the device was lost" : std::exchange(failure_, {}));
  if (out_of_memory_ && !lost_) throw OutOfMemory(message);
  throw BackendError(message);
}

void Connection::run_guarded(FunctionRef<void()> call, std::string_view action) {
  check(action);
  if (!guard_.run(call)) {
    lost_ = true;
    // Any further call has the device tell what is wrong with it.
    new_buffer(sizeof(uint32_t), WGPUBufferUsage_Storage);
  }
  check(action);
}

WGPUSubmissionIndex Connection::submit(WGPUCommandEncoder encoder, std::string_view action) {
  const auto commands = own(wgpuCommandEncoderFinish(encoder, nullptr), wgpuCommandBufferRelease);
  WGPUSubmissionIndex submission = 0;
  WGPUCommandBuffer handle = commands.get();
  run_guarded([&] { submission = wgpuQueueSubmitForIndex(queue_, 1, &handle); }, action);
  return submission;
}

void Connection::wait(std::optional<WGPUSubmissionIndex> submission) {
  run_guarded([&] { wgpuDevicePoll(device_, 1, submission ? &*submission : nullptr); }, "finish its work");
}

Owned<WGPUBuffer> Connection::new_buffer(int64_t bytes, WGPUBufferUsage usage) {
  WGPUBufferDescriptor descriptor{};
  descriptor.usage = usage;
  descriptor.size = bytes;
  return own(wgpuDeviceCreateBuffer(device_, &descriptor), wgpuBufferRelease);
}

}  // namespace isokern::detail::webgpu
