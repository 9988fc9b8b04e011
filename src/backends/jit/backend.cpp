#include "backends/jit/backend.hpp"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "backends/jit/memory.hpp"
#include "core/first_failure.hpp"
#include "core/platform.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::jit {
namespace {

/// It looks its device up at each call, so that it outlives a shutdown or a loss.
class JitQueue final : public Queue {
 public:
  JitQueue(DeviceKind kind, int index) : kind_(kind), index_(index) {}

  std::shared_ptr<void> allocate(int64_t bytes) override { return context()->allocate(bytes); }
  void copy(void* destination, const void* source, int64_t bytes) override {
    copy_bytes(*context(), destination, source, bytes);
  }
  void zero(void* destination, int64_t bytes) override { clear_bytes(*context(), destination, bytes); }
  void wait_for(Queue& other) override { other.synchronize(); }
  void synchronize() override { context()->runtime().finish(); }
  void* native_handle() override { return nullptr; }

 private:
  std::shared_ptr<Context> context() const {
    return static_cast<JitBackend*>(find_backend(kind_))->context(index_);
  }

  DeviceKind kind_;
  int index_;
};

}  // namespace

std::shared_ptr<Context> Context::of(const Device& device) {
  return static_cast<JitBackend&>(backend_of(device)).context(device.index());
}

const Inventory& JitBackend::inventory() {
  std::call_once(discovered_, [&] {
    if (started_.exchange(true)) {
      inventory_.reason = fmt::format(
          "{} does not work in a process forked from one that used it; use cpu here, or start the process by "
          "spawning",
          title_);
      return;
    }
    // A driver's threads inherit the floating-point mode.
    with_standard_floats([&] { inventory_ = discover(); });
  });
  return inventory_;
}

std::shared_ptr<Queue> JitBackend::default_queue(int index) {
  return std::make_shared<JitQueue>(kind_, index);
}

std::shared_ptr<Queue> JitBackend::wrap_queue(int /*index*/, void* /*native_handle*/,
                                              std::shared_ptr<void> /*owner*/) {
  throw InvalidArgument("only CUDA has native streams to wrap");
}

std::shared_ptr<void> JitBackend::allocate_pinned(int64_t bytes) {
  return backend_of(Device()).allocate_pinned(bytes);
}

std::shared_ptr<Context> JitBackend::context(int index) {
  const auto& [devices, reason] = inventory();
  if (devices.empty()) throw DeviceUnavailable(fmt::format("the device is unavailable: {}", reason));
  const std::scoped_lock lock(mutex_);
  Opened& opened = opened_[index];
  if (!opened.held) opened.held = opened.alive.lock();
  if (!opened.held || opened.held->runtime().is_lost()) {
    opened = {};
    with_standard_floats([&] {
      // A forked child must leave the parent's driver alone.
      opened.held.reset(new Context(devices.at(index), open(index)),
                        [generation = platform::fork_generation()](Context* context) {
                          if (generation == platform::fork_generation()) delete context;
                        });
    });
    opened.alive = opened.held;
  }
  return opened.held;
}

void JitBackend::shutdown() {
  std::vector<std::shared_ptr<Context>> closing;
  {
    const std::scoped_lock lock(mutex_);
    for (auto& [index, opened] : opened_) {
      if (auto context = opened.alive.lock()) closing.push_back(std::move(context));
      opened.held.reset();
    }
  }
  FirstFailure failure;
  for (const auto& context : closing) failure.attempt([&] { context->drain(); });
  failure.rethrow();
}

}  // namespace isokern::detail::jit
