#include "ops/dsp/fft/plan.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <tuple>

#include "backends/dispatch.hpp"
#include "core/backend.hpp"
#include "core/placement.hpp"
#include "core/process_local.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/fft/factors.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kMostBytes = 1 << 30;

/// The transform of the conjugate chirp, wrapped around, over its length. Computing it in float64 halves
/// the error of a float32 transform.
Array chirp_spectrum(int64_t length, int64_t padded, DType dtype) {
  const Array line = conjugate_points(padded, DType::complex128, [&](int64_t i) {
    const int64_t j = std::min(i, padded - i);
    return j < length ? point_at_fraction(2 * length - j * j % (2 * length), 2 * length) : UnitPoint{};
  });
  const FftKernels kernels = FftKernels::cpu();
  const Device serial("serial");
  const Frames whole = Frames::of({line.raw_data(), line.dtype(), padded});
  kernels.transform(serial, {kernels.prepare(serial, padded, line.dtype()).get(), 1, whole, whole,
                             1 / static_cast<double>(padded)});
  const auto* parts = static_cast<const double*>(line.raw_data());
  return conjugate_points(padded, dtype,
                          [&](int64_t k) { return UnitPoint{parts[2 * k], -parts[2 * k + 1]}; });
}

FftPlan make_plan(const Device& device, int64_t length, DType signal) {
  const DType dtype = complex_dtype(signal);
  FftPlan plan;
  if (signal != dtype && length % 2 == 0) {
    plan.real_roots = conjugate_points(length / 2 + 1, dtype, [&](int64_t k) {
                        return point_at_fraction(k, length);
                      }).to(device);
    length /= 2;
  }
  const int64_t padded = radices_of(length).empty() ? bluestein_length(length) : length;
  plan.tables = kernels_for<FftKernels>(device).prepare(device, padded, dtype);
  if (padded == length) return plan;
  const auto chirp = [&](int64_t sign) {
    return conjugate_points(length, dtype,
                            [&](int64_t j) {
                              return point_at_fraction(2 * length + sign * (j * j % (2 * length)),
                                                       2 * length);
                            })
        .to(device);
  };
  plan.chirp = chirp(1);
  plan.conjugate_chirp = chirp(-1);
  plan.chirp_spectrum = chirp_spectrum(length, padded, dtype).to(device);
  return plan;
}

int64_t bytes_of(const FftPlan& plan) {
  return plan.tables->bytes + 2 * plan.chirp.size_bytes() + plan.chirp_spectrum.size_bytes() +
         plan.real_roots.size_bytes();
}

/// Any stream may use a plan, so it is complete when it is shared and idle when it is freed.
std::shared_ptr<const FftPlan> make_shared_plan(const Device& device, int64_t length, DType dtype) {
  if (!device.is_gpu()) return std::make_shared<FftPlan>(make_plan(device, length, dtype));
  const Stream own(device);
  std::unique_ptr<FftPlan> plan;
  Queue::of(Stream::current(device)).run_aside([&] {
    const StreamScope scope(own);
    plan = std::make_unique<FftPlan>(make_plan(device, length, dtype));
    own.synchronize();
  });
  return {plan.release(), [own](const FftPlan* unused) {
            const int64_t bytes = bytes_of(*unused);
            Queue::of(own).release_when_idle(std::unique_ptr<const FftPlan>(unused), bytes);
          }};
}

class PlanCache {
 public:
  using Key = std::tuple<int64_t, DType, Device, TableHome>;

  PlanCache() {
    release_on_shutdown([] { process_local<PlanCache>().keep(0); });
  }

  std::shared_ptr<const FftPlan> find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->second;
  }

  void add(const Key& key, const std::shared_ptr<const FftPlan>& plan) {
    {
      const std::scoped_lock lock(mutex_);
      entries_.emplace_front(key, plan);
    }
    keep(kMostPlans);
  }

  size_t size() {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
  }

 private:
  using Entry = std::pair<Key, std::shared_ptr<const FftPlan>>;

  void keep(size_t count) {
    // Freeing may wait for a GPU, so it follows the unlocking.
    std::list<Entry> dropped;
    const std::scoped_lock lock(mutex_);
    auto entry = entries_.begin();
    for (int64_t bytes = 0; entry != entries_.end() && count > 0; ++entry, --count) {
      if (entry != entries_.begin()) bytes += bytes_of(*entry->second);
      if (bytes > kMostBytes) break;
    }
    dropped.splice(dropped.end(), entries_, entry, entries_.end());
  }

  std::mutex mutex_;
  std::list<Entry> entries_;  ///< The latest first.
};

}  // namespace

std::shared_ptr<const FftPlan> fft_plan(const Device& device, int64_t length, DType dtype) {
  auto& cache = process_local<PlanCache>();
  const PlanCache::Key key{length, dtype, memory_of(device), kernels_for<FftKernels>(device).home(device)};
  std::shared_ptr<const FftPlan> plan = cache.find(key);
  if (!plan) {
    plan = make_shared_plan(device, length, dtype);
    cache.add(key, plan);
  }
  if (device.is_gpu()) Queue::of(Stream::current(device)).keep_for_replays(plan);
  return plan;
}

size_t cached_plans() { return process_local<PlanCache>().size(); }

Array conjugate_points(int64_t count, DType dtype, FunctionRef<UnitPoint(int64_t)> point) {
  constexpr int64_t kTask = 1 << 13;
  Array points = Array::empty({count}, dtype);
  visit_float(part_dtype(dtype), [&]<class T>(T) {
    T* parts = static_cast<T*>(points.raw_data());
    for_each_task(last_device() == Device("serial") ? 1 : threads_for(Device(), count, kTask),
                  ceil_div(count, kTask), [&](int64_t task, int) {
                    for (int64_t i = task * kTask; i < std::min((task + 1) * kTask, count); ++i) {
                      const auto [cosine, sine] = point(i);
                      parts[2 * i] = static_cast<T>(cosine);
                      parts[2 * i + 1] = static_cast<T>(0 - sine);
                    }
                  });
  });
  return points;
}

}  // namespace isokern::detail
