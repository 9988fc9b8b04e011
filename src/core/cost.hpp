#pragma once

#include <cstdint>

#include "isokern/device.hpp"

// How long work on host data takes on the CPU and on a GPU, judged by descriptions alone.
namespace isokern::detail {

/// A call that states none stays beside its data. So does one that runs at the speed of a copy, since a copy
/// is the least that a trip to a GPU costs.
struct Work {
  /// Of the inputs and the results.
  int64_t bytes = 0;
  /// The time on one core of the Xeon in docs/performance.md.
  double core_ns = 0;
  /// Of the largest array that cannot be streamed in parts.
  int64_t whole_bytes = 0;
  /// How often the host must wait for the device, or for as long.
  int64_t waits = 1;
  /// The CPU gains nothing from more.
  int64_t most_threads = INT32_MAX;
};

double cpu_ns(const Work& work, int threads);

/// With the copies there and back, which `threads` stage. Infinite if the GPU may lack the room.
double gpu_ns(const Work& work, const DeviceInfo& gpu, bool fp64, int threads);

/// False if no GPU could be faster, and for work so small that none is worth starting.
bool may_repay_a_gpu(const Work& work, int threads);

}  // namespace isokern::detail
