#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "backends/jit/context.hpp"
#include "core/backend.hpp"

namespace isokern::detail::jit {

/// A back end whose devices are Runtimes. Its drivers start when the devices are first asked for.
class JitBackend : public Backend {
 public:
  const Inventory& inventory() final;

  std::shared_ptr<Queue> default_queue(int index) final;
  std::shared_ptr<Queue> new_queue(int index) final { return default_queue(index); }
  std::shared_ptr<Queue> wrap_queue(int index, void* native_handle, std::shared_ptr<void> owner) final;

  std::shared_ptr<void> allocate_pinned(int64_t bytes) final;
  bool is_pinned(const void* /*host*/) final { return false; }
  int64_t launch_bytes(int index) final { return context(index)->launch_bytes(); }

  void shutdown() final;

  std::shared_ptr<Context> context(int index);

 protected:
  /// `started` is a global. A forked child makes a new back end, and finds it set if its parent had started
  /// one.
  JitBackend(DeviceKind kind, std::string_view title, std::atomic<bool>& started)
      : kind_(kind), title_(title), started_(started) {}

  virtual Inventory discover() = 0;
  virtual std::unique_ptr<Runtime> open(int index) = 0;

 private:
  struct Opened {
    std::shared_ptr<Context> held;  ///< Until shutdown.
    std::weak_ptr<Context> alive;   ///< After that, for as long as its arrays live.
  };

  DeviceKind kind_;
  std::string_view title_;
  std::atomic<bool>& started_;
  std::once_flag discovered_;
  Inventory inventory_;
  std::mutex mutex_;
  std::map<int, Opened> opened_;
};

}  // namespace isokern::detail::jit
