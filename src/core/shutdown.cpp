#include <mutex>
#include <vector>

#include "core/backend.hpp"
#include "core/first_failure.hpp"
#include "core/process_local.hpp"
#include "isokern/device.hpp"

namespace isokern {
namespace {

class ShutdownHooks {
 public:
  void add(void (*release)()) {
    const std::scoped_lock lock(mutex_);
    hooks_.push_back(release);
  }

  std::vector<void (*)()> all() {
    const std::scoped_lock lock(mutex_);
    return hooks_;
  }

 private:
  std::mutex mutex_;
  std::vector<void (*)()> hooks_;
};

}  // namespace

void detail::release_on_shutdown(void (*release)()) { process_local<ShutdownHooks>().add(release); }

void shutdown() {
  detail::FirstFailure failure;
  for (const auto release : detail::process_local<ShutdownHooks>().all()) failure.attempt(release);
  for (const DeviceKind kind : {DeviceKind::cuda, DeviceKind::opencl, DeviceKind::webgpu}) {
    if (detail::Backend* backend = detail::find_backend(kind)) failure.attempt([&] { backend->shutdown(); });
  }
  detail::backend_of(Device()).shutdown();
  failure.rethrow();
}

}  // namespace isokern
