#include "ops/dsp/cache.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <tuple>

#include "backends/dispatch.hpp"
#include "core/backend.hpp"
#include "core/placement.hpp"
#include "core/process_local.hpp"
#include "ops/dsp/fft/kernels.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

/// Tables are complete when they are shared and idle when they are freed.
std::shared_ptr<const CachedTables> made_to_share(const Device& device,
                                                  FunctionRef<std::unique_ptr<CachedTables>()> make) {
  if (!device.is_gpu()) return make();
  const Stream own(device);
  std::unique_ptr<CachedTables> tables;
  Queue::of(Stream::current(device)).run_aside([&] {
    const StreamScope scope(own);
    tables = make();
    own.synchronize();
  });
  return {tables.release(), [own](const CachedTables* unused) {
            const int64_t bytes = unused->bytes();
            Queue::of(own).release_when_idle(std::unique_ptr<const CachedTables>(unused), bytes);
          }};
}

class PlanCache {
 public:
  using Key = std::tuple<TablesKey, Device, TableHome>;

  PlanCache() {
    release_on_shutdown([] { process_local<PlanCache>().keep(0); });
  }

  std::shared_ptr<const CachedTables> find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->second;
  }

  void add(const Key& key, const std::shared_ptr<const CachedTables>& plan) {
    {
      const std::scoped_lock lock(mutex_);
      entries_.emplace_front(key, plan);
    }
    keep(tuning::dsp::kMostPlans);
  }

  size_t size() {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
  }

 private:
  using Entry = std::pair<Key, std::shared_ptr<const CachedTables>>;

  void keep(size_t count) {
    // Freeing may wait for a GPU, so it follows the unlocking.
    std::list<Entry> dropped;
    const std::scoped_lock lock(mutex_);
    auto entry = entries_.begin();
    for (int64_t bytes = 0; entry != entries_.end() && count > 0; ++entry, --count) {
      if (entry != entries_.begin()) bytes += entry->second->bytes();
      if (bytes > tuning::dsp::kMostPlanBytes) break;
    }
    dropped.splice(dropped.end(), entries_, entry, entries_.end());
  }

  std::mutex mutex_;
  std::list<Entry> entries_;  ///< The latest first.
};

}  // namespace

std::shared_ptr<const CachedTables> cached_tables(const Device& device, const TablesKey& key,
                                                  FunctionRef<std::unique_ptr<CachedTables>()> make) {
  auto& cache = process_local<PlanCache>();
  const PlanCache::Key placed{key, memory_of(device), kernels_for<FftKernels>(device).home(device)};
  std::shared_ptr<const CachedTables> tables = cache.find(placed);
  if (!tables) {
    tables = made_to_share(device, make);
    cache.add(placed, tables);
  }
  if (device.is_gpu()) Queue::of(Stream::current(device)).keep_for_replays(tables);
  return tables;
}

size_t cached_plans() { return process_local<PlanCache>().size(); }

}  // namespace isokern::detail
