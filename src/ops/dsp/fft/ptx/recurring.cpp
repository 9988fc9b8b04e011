#include "ops/dsp/fft/ptx/recurring.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "backends/cuda/module.hpp"
#include "codegen/cuda/text.hpp"
#include "core/backend.hpp"
#include "core/process_local.hpp"
#include "isokern/error.hpp"
#include "ops/dsp/fft/ptx/kernel.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail::fft_ptx {
namespace {

struct Compiled {
  Compiled(const Device& device, const Source& source)
      : threads(source.threads), kernel(device, source.ptx, codegen::ptx::kEntry, source.shared_bytes) {}

  int threads;
  CudaKernel kernel;
};

/// Null if the driver will not compile it. The general kernel has the same bits, so the call need not fail.
std::shared_ptr<const Compiled> compile(const Device& device, const Variant& variant) {
  try {
    return std::make_shared<const Compiled>(device, write_kernel(variant));
  } catch (const BackendError&) {
    return nullptr;
  }
}

class Recurrences {
 public:
  Recurrences() {
    release_on_shutdown([] { process_local<Recurrences>().clear(); });
  }

  std::shared_ptr<const Compiled> find(const Device& device, const Variant& variant) {
    const Key key{device.index(), variant};
    {
      const std::scoped_lock lock(mutex_);
      if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
      if (counts_.size() >= tuning::fft::kMostCountedVariants) counts_.clear();
      if (++counts_[key] < (int64_t{2} << (kernels_.size() / tuning::fft::kKernelsPerDoubling)))
        return nullptr;
      counts_.erase(key);
    }
    std::shared_ptr<const Compiled> compiled = compile(device, variant);
    const std::scoped_lock lock(mutex_);
    return kernels_.try_emplace(key, std::move(compiled)).first->second;
  }

 private:
  using Key = std::pair<int, Variant>;
  using Kernels = std::map<Key, std::shared_ptr<const Compiled>>;

  void clear() {
    // Freeing may wait for a GPU, so it follows the unlocking.
    Kernels dropped;
    const std::scoped_lock lock(mutex_);
    dropped.swap(kernels_);
    counts_.clear();
  }

  std::mutex mutex_;
  std::map<Key, int64_t> counts_;
  Kernels kernels_;
};

}  // namespace

bool launch_if_recurring(const Device& device, const StageTables& tables, StageLaunch launch) {
  const std::optional<Variant> variant = variant_of(tables, launch);
  if (!variant) return false;
  const auto compiled = process_local<Recurrences>().find(device, *variant);
  if (compiled)
    compiled->kernel.launch(ceil_div(launch.lines, variant->group_lines), compiled->threads, &launch);
  return compiled != nullptr;
}

}  // namespace isokern::detail::fft_ptx
