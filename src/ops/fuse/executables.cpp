#include <map>
#include <mutex>
#include <string>

#include "backends/dispatch.hpp"
#include "codegen/unrolling.hpp"
#include "core/backend.hpp"
#include "core/placement.hpp"
#include "core/process_local.hpp"
#include "ops/fuse/kernel.hpp"
#include "ops/fuse/tuning.hpp"

namespace isokern::detail {
namespace {

struct SharedExecutables {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const codegen::Executable>> by_code;
};

std::shared_ptr<const codegen::Executable> shared_executable(const Device& device,
                                                             const codegen::Code& code) {
  auto& shared = process_local<SharedExecutables>();
  const std::string key = device.name() + code.fingerprint();
  std::unique_lock lock(shared.mutex);
  if (const auto found = shared.by_code.find(key);
      found != shared.by_code.end() && !found->second->is_stale())
    return found->second;
  lock.unlock();
  auto executable =
      kernels_for<codegen::Compiler>(device).compile(device, codegen::share_between_turns(code));
  decltype(shared.by_code) dropped;
  lock.lock();
  if (shared.by_code.size() == tuning::fuse::kMostSharedExecutables) dropped.swap(shared.by_code);
  shared.by_code[key] = executable;
  lock.unlock();
  return executable;
}

}  // namespace

const codegen::Executable& FusedKernel::on(const Device& device) const {
  const Device memory = memory_of(device);
  // A forked child must be told that it has lost the GPU.
  const int generation = device.is_gpu() ? platform::fork_generation() : 0;
  const auto serves = [&](const Compiled& known) {
    return known.device == memory && known.fork_generation == generation && !known.executable->is_stale();
  };
  const auto compile = [&] { return Compiled{memory, generation, shared_executable(memory, code)}; };
  return *compiled_.find_or_add(serves, compile).executable;
}

}  // namespace isokern::detail
