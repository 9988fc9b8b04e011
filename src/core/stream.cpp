#include "isokern/stream.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/backend.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"

namespace isokern {
namespace {

thread_local const StreamScope* innermost_scope = nullptr;

}  // namespace

Stream::Stream(const Device& device, std::shared_ptr<detail::Queue> queue)
    : device_(detail::memory_of(device)), queue_(std::move(queue)) {}

Stream::Stream(const Device& device) : Stream(device, detail::backend_of(device).new_queue(device.index())) {}

Stream Stream::wrap(const Device& device, void* native_handle, std::shared_ptr<void> owner) {
  return {device, detail::backend_of(device).wrap_queue(device.index(), native_handle, std::move(owner))};
}

Stream Stream::current(const Device& device) {
  for (const StreamScope* scope = innermost_scope; scope != nullptr; scope = scope->outer_) {
    if (scope->stream_.device() == device) return scope->stream_;
  }
  return {device, detail::backend_of(device).default_queue(device.index())};
}

void* Stream::native_handle() const { return queue_->native_handle(); }

void Stream::synchronize() const { queue_->synchronize(); }

void Stream::wait_for(const Stream& other) const {
  if (device_ == other.device_ && native_handle() == other.native_handle()) return;
  if (device_.kind() == other.device_.kind()) {
    queue_->wait_for(*other.queue_);
  } else {
    other.synchronize();
  }
}

StreamScope::StreamScope(Stream stream) : stream_(std::move(stream)), outer_(innermost_scope) {
  detail::Queue::of(stream_).enter();
  innermost_scope = this;
}

StreamScope::~StreamScope() {
  innermost_scope = outer_;
  detail::Queue::of(stream_).leave();
}

bool detail::is_capturing(const Device& device) {
  return device.kind() == DeviceKind::cuda && Queue::of(Stream::current(device)).is_capturing();
}

void detail::refuse_capture(std::string_view owner, const Device& device) {
  if (!is_capturing(device)) return;
  throw Unsupported(fmt::format(
      "{}: a CUDA graph's replays would not advance its state; call it outside the capture", owner));
}

void fence(const Device& device) { Stream::current(device).synchronize(); }

}  // namespace isokern
