#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/dispatch.hpp"
#include "ops/order/keys.hpp"

namespace isokern::detail::order {

/// A stable sort of contiguous lines of real numbers in the device's memory.
struct SortJob {
  const void* elements;
  /// One of the two results may be null.
  void* values;
  int64_t* indices;
  int64_t lines;
  int64_t length;
  /// Of an element.
  int bytes;
  KeyRule<uint64_t> rule;
};

/// Where a GPU's items rest between two passes.
struct Stop {
  void* elements = nullptr;
  uint32_t* indices = nullptr;
};

/// The last pass reads `near`, the one before it `far`, and so on in turn. `far` lies in the job's results
/// where they have the room, so the scratch memory is no more than the elements and the results.
class Stops {
 public:
  Stops(const Device& device, const SortJob& job);

  Stop near;
  Stop far;

 private:
  std::vector<std::shared_ptr<void>> scratch_;
};

struct SortKernels {
  void (*sort)(const Device& device, const SortJob& job);

  static SortKernels cpu();
  static SortKernels cuda();
  static SortKernels jit();
};

}  // namespace isokern::detail::order
