#pragma once

#include <cstdint>
#include <memory>

#include "isokern/device.hpp"
#include "ops/events/binning.hpp"

namespace isokern::detail {

/// The exact cells of one representation, which take any number of events in any number of parts.
class Grid {
 public:
  virtual ~Grid() = default;

  virtual void add(const EventColumns& events) = 0;
  /// Waits for the events added so far.
  virtual Summary summary() = 0;
  /// Writes the finished cells in the working device's memory. The output `is_past_cache` if it belongs
  /// to a result that the CPU's caches cannot hold.
  virtual void write(void* output, bool is_past_cache) = 0;
  /// Copies the cells of all planes to the host, unfinished. A histogram's are right up to its cutoff.
  virtual void read(int64_t* cells) = 0;
};

struct GridKernels {
  /// The grid is given `most_events` at most.
  std::unique_ptr<Grid> (*make)(const Device& device, const Binning& binning, int64_t most_events);

  /// The extremes of `count` times, at least one, in the device's memory.
  TimeRange (*range)(const Device& device, const int64_t* times, int64_t count);

  static GridKernels cpu();
  static GridKernels cuda();
  static GridKernels jit();
};

}  // namespace isokern::detail
