#pragma once

#include <cstdint>

#include "isokern/device.hpp"

namespace isokern::detail {

/// A search among fewer than 2^32 times, in the device's memory.
struct TimeSearch {
  const int64_t* times;
  int64_t count;
  const int64_t* limits;
  int64_t limit_count;
  /// Whether the first time is added to each limit, modulo 2^64.
  bool counts_from_first;
  /// Zeros at first. For each limit, how many times are not after it; then `count` less the first row whose
  /// time falls, if there is one; then the words of the first and the last time, if there is a limit.
  uint32_t* results;

  static constexpr int64_t kMoreResults = 5;
};

struct WindowKernels {
  void (*search)(const Device& device, const TimeSearch& search);

  static WindowKernels cpu();
  static WindowKernels cuda() { return cpu(); }
  static WindowKernels jit();
};

}  // namespace isokern::detail
