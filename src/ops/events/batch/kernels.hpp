#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "isokern/device.hpp"
#include "ops/events/axis.hpp"
#include "ops/events/binning.hpp"

// How a GPU renders many items at once. A first kernel summarises each piece of each item and sorts it by
// tile of pixels, as records of the pixel, the polarity and the time's low word. Each item's time axis is
// laid over its summaries, on the device. A last kernel sums each slab of a tile in shared memory and writes
// the finished cells, so that no other memory holds sums. The host reads the summaries only to raise errors.
namespace isokern::detail {

struct BatchLimits {
  int64_t piece_events;
  int64_t most_tiles;
  int64_t shared_words;
  int64_t sum_threads;
};

struct BatchLayout {
  int slab_pixels;  ///< A multiple of 4.
  int slabs_per_tile;
  int tiles;
  int lanes;  ///< The threads that read a piece's records together.
  /// Where each item's pieces start, and the last one's end.
  std::vector<int> first_pieces;

  int items() const { return static_cast<int>(first_pieces.size()) - 1; }
  int pieces() const { return first_pieces.back(); }
  int tile_pixels() const { return slab_pixels * slabs_per_tile; }
};

/// What an item's plan is made from, beside its pieces' summaries; batch.cl reads this layout too.
struct ItemOrder {
  AxisRule axis;
  int first_piece;
  int end_piece;
};

/// Whether the records of an item with these times tell them apart. If not, it comes out as zeros.
ISOKERN_INLINE bool records_hold(const TimeRange& times) {
  return times.is_empty() || static_cast<uint64_t>(times.last) - times.first <= UINT32_MAX;
}

/// An item as the last kernel sees it; batch.cl reads this layout too.
struct alignas(16) ItemPlan {
  TimeRange accepted;
  int64_t origin;
  int64_t span;
  int64_t oldest;  ///< Every time is less than 2^32 after it.
  int first_piece;
  int end_piece;  ///< The first again, if the item is to be all zeros.
  float inverse_span;
};

/// The shared memory for `pixels`, an even number. A sum has a second word, and a histogram's cell half of
/// one.
ISOKERN_INLINE int slab_words(const Binning& binning, int pixels) {
  if (binning.rule == Rule::histogram) return binning.channels * pixels / 2;
  const bool sums = binning.rule == Rule::voxel || binning.rule == Rule::mean;
  return (binning.planes() + (sums ? binning.channels : 0)) * pixels;
}

/// The summaries of items whose kernels are queued.
class PendingSummaries {
 public:
  virtual ~PendingSummaries() = default;

  /// One for each item, with rows counted from its first.
  virtual std::vector<Summary> wait() = 0;
};

struct BatchWork {
  const Binning& binning;
  const BatchLayout& layout;
  /// Unless `takes_separate_arrays`, the items lie in one stream, within what a launch can see.
  std::span<const EventColumns> items;
  std::span<const AxisRule> axes;
  /// Its planes are `pitch` cells apart, a multiple of 4, and aligned to 16 bytes.
  void* output;
  int64_t pitch;

  ItemOrder order_of(int item) const {
    return {axes[item], layout.first_pieces[item], layout.first_pieces[item + 1]};
  }
};

struct BatchKernels {
  BatchLimits (*limits)(const Device& device);
  std::unique_ptr<PendingSummaries> (*render)(const Device& device, const BatchWork& work);
  bool takes_separate_arrays;

  static BatchKernels cuda();
  static BatchKernels jit();
  /// Never used: on the CPU each item has a Grid.
  static BatchKernels cpu() { return {}; }
};

}  // namespace isokern::detail
