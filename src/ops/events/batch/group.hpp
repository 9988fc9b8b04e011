#pragma once

#include <span>

#include "isokern/events/batch.hpp"
#include "ops/events/batch/kernels.hpp"

namespace isokern::detail {

/// Items of a batch that a GPU renders together, surveyed and sorted.
class Group {
 public:
  /// The end of the longest group that starts at item `first`; `first` if that item needs a Grid.
  /// Unless the cells are written `in_place`, they take scratch memory.
  static int64_t end_from(const events::Batch& items, int64_t first, const Binning& binning,
                          const Device& gpu, bool in_place);

  /// Whether the records of an item with these times tell them apart.
  static bool holds(const TimeRange& times) {
    return times.is_empty() || static_cast<uint64_t>(times.last) - times.first <= UINT32_MAX;
  }

  Group(const events::Batch& items, const Binning& binning, const Device& gpu);

  const Survey& survey(int64_t item) const { return sorted_.surveys[item]; }
  /// Fills a contiguous array on the GPU.
  void write(std::span<const Binning> plans, const Array& cells) const;

 private:
  Device gpu_;
  Binning binning_;
  BatchKernels kernels_;
  BatchLayout layout_;
  SortedBatch sorted_;
};

}  // namespace isokern::detail
