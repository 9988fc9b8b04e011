#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "isokern/device.hpp"

namespace isokern::bench {

struct Timing {
  std::string name;
  double milliseconds = 0;   ///< The median.
  int distinct_results = 1;  ///< Among several runs on the same input.
};

struct Row {
  std::string name;
  std::string device;
  int64_t bytes = 0;             ///< The fewest that the work must read and write.
  double copy_milliseconds = 0;  ///< What a plain copy takes to move as many.
  Timing ours;
  std::vector<Timing> peers;
};

/// Checks and times the rows whose name contains `filter`. A wrong output throws.
void run(const Device& device, const std::string& filter, const std::function<void(const Row&)>& report);

/// False for a software device, which gets the sizes of a CPU.
bool is_real_gpu(const Device& device);

}  // namespace isokern::bench
