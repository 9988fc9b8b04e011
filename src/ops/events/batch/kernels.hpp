#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "isokern/device.hpp"
#include "ops/events/binning.hpp"

// How a GPU renders many items at once. A first kernel surveys each piece of each item and sorts it by tile
// of pixels, as records of the pixel, the polarity and the time's low word. A second sums each slab of a
// tile in shared memory and writes the finished cells, so that no other memory holds sums.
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

/// An item as the second kernel sees it; batch.cl reads this layout too.
struct alignas(16) ItemPlan {
  TimeRange accepted;
  int64_t origin;
  int64_t span;
  int64_t oldest;  ///< Every time is less than 2^32 after it.
  int first_piece;
  int end_piece;
  float inverse_span;
};

/// The shared memory for `pixels`, an even number. A sum has a second word, and a histogram's cell half of
/// one.
ISOKERN_INLINE int slab_words(const Binning& binning, int pixels) {
  if (binning.rule == Rule::histogram) return binning.channels * pixels / 2;
  const bool sums = binning.rule == Rule::voxel || binning.rule == Rule::mean;
  return (binning.planes() + (sums ? binning.channels : 0)) * pixels;
}

/// The first kernel's work.
struct SortedBatch {
  std::shared_ptr<void> records;
  std::shared_ptr<void> starts;
  std::vector<Survey> surveys;
};

struct BatchKernels {
  BatchLimits (*limits)(const Device& device);
  /// Waits for the surveys, which count rows from each item's first. Unless `takes_separate_arrays`, the
  /// items lie in one stream, within what a launch can see.
  SortedBatch (*sort)(const Device& device, const Binning& binning, const BatchLayout& layout,
                      std::span<const EventColumns> items);
  /// `plans` is on the device. The output's planes are `pitch` cells apart, a multiple of 4, and aligned to
  /// 16 bytes.
  void (*write)(const Device& device, const Binning& binning, const BatchLayout& layout,
                const SortedBatch& sorted, const ItemPlan* plans, void* output, int64_t pitch);
  bool takes_separate_arrays;

  static BatchKernels cuda();
  static BatchKernels jit();
  /// Never used: on the CPU each item has a Grid.
  static BatchKernels cpu() { return {}; }
};

}  // namespace isokern::detail
