#include "core/cost.hpp"

#include <algorithm>
#include <cmath>
#include <regex>

namespace isokern::detail {
namespace {

// Rates are in bytes a nanosecond, or GB/s. Figures are fitted to the rows of bench/python/auto_choice.py on
// a Hopper GPU and its 16 cores, unless they are called a guess.

constexpr double kLeastCoreNs = 100'000;

// Threads take a while to gather, and then share the memory's rate.
constexpr double kGatherNs = 40'000;
constexpr double kMemoryRate = 300;

// One thread's copy to or from pinned memory.
constexpr double kStagingRate = 6;
// The first bytes go slower, before the copies overlap.
constexpr int64_t kFirstBytes = 3'500'000;
constexpr double kFirstRate = 9;

struct Link {
  double wait_ns;
  double rate;
};
constexpr Link kCudaLink = {35'000, 25};
// OpenCL and WebGPU move one direction at a time.
constexpr Link kOtherLink = {300'000, 15};
// A guess: with no bus, the staging copy is all.
constexpr double kIntegratedRate = 30;

// The H100's 132 multiprocessors do the work of about 400 cores.
constexpr double kCoresPerMultiprocessor = 3;
// Guesses, since other makers count compute units differently and WebGPU not at all.
constexpr double kDiscreteCores = 100;
constexpr double kIntegratedCores = 10;
// A guess too: only cards for data centres have float64 at near the rate of float32, and no driver says
// which.
constexpr double kFloat64Slowdown = 16;

// Kernels need several times an array's size for scratch. OpenCL and WebGPU may bind as little as 128 MiB.
constexpr int64_t kRoomPerWholeByte = 32;
constexpr int64_t kMostBoundWholeBytes = 16 << 20;

bool has_fast_float64(const DeviceInfo& gpu) {
  static const std::regex kModels(R"(([PVAHB]100|[AH]800|[HB]200)\b|Instinct)");
  return std::regex_search(gpu.model, kModels);
}

double trip_ns(const Work& work, const Link& link, int threads) {
  const int64_t first_bytes = std::min(work.bytes, kFirstBytes);
  return static_cast<double>(work.waits) * link.wait_ns + static_cast<double>(first_bytes) / kFirstRate +
         static_cast<double>(work.bytes - first_bytes) / std::min(link.rate, kStagingRate * threads);
}

}  // namespace

double cpu_ns(const Work& work, int threads) {
  const auto busy = static_cast<double>(std::clamp<int64_t>(work.most_threads, 1, threads));
  return std::min(work.core_ns,
                  kGatherNs + work.core_ns / busy + static_cast<double>(work.bytes) / kMemoryRate);
}

double gpu_ns(const Work& work, const DeviceInfo& gpu, bool fp64, int threads) {
  const bool is_cuda = gpu.backend == "cuda";
  if (work.whole_bytes > (is_cuda ? gpu.memory_bytes / kRoomPerWholeByte : kMostBoundWholeBytes))
    return INFINITY;
  Link link = is_cuda ? kCudaLink : kOtherLink;
  if (gpu.integrated) link.rate = kIntegratedRate;
  double cores = gpu.integrated ? kIntegratedCores : kDiscreteCores;
  if (is_cuda) cores = kCoresPerMultiprocessor * gpu.compute_units;
  if (fp64 && !has_fast_float64(gpu)) cores /= kFloat64Slowdown;
  return trip_ns(work, link, threads) + work.core_ns / cores;
}

bool may_repay_a_gpu(const Work& work, int threads) {
  return work.core_ns >= kLeastCoreNs &&
         trip_ns(work, {kCudaLink.wait_ns, kIntegratedRate}, threads) < cpu_ns(work, threads);
}

}  // namespace isokern::detail
