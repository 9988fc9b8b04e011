#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/portability.hpp"
#include "ops/events/tuning.hpp"

namespace isokern::detail {

/// The first thing that an event gives. What else it gives follows from that.
struct Share {
  uint32_t cell;
  int32_t amount;
};

using Shares = std::vector<std::span<const Share>>;

/// One thread's shares, in a list of blocks for each tile. An end that is a multiple of the block's size is
/// that of a full block, or 0 for none.
class TileLists {
 public:
  TileLists() = default;
  TileLists(int64_t tiles, int64_t most_shares)
      : ends_(tiles),
        earlier_ends_(most_shares / tuning::grid::kListBlockShares + std::min(tiles, most_shares)),
        slots_(scratch<Share>(Device(), tuning::grid::kListBlockShares * std::ssize(earlier_ends_) +
                                            tuning::grid::kSharesAhead)) {}

  ISOKERN_INLINE void add(const uint32_t* cells, const int32_t* amounts, int64_t count) {
    uint32_t* ends = ends_.data();
    Share* slots = slots_.get();
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) {
      const Share share{cells[i], amounts[i]};
      size_t end = ends[share.cell / tuning::grid::kTileCells];
      if (end % tuning::grid::kListBlockShares == 0) [[unlikely]] {
        earlier_ends_[blocks_] = static_cast<uint32_t>(end);
        end = tuning::grid::kListBlockShares * blocks_++;
      }
      ends[share.cell / tuning::grid::kTileCells] = static_cast<uint32_t>(end + 1);
      slots[end] = share;
      __builtin_prefetch(slots + end + tuning::grid::kSharesAhead, 1);
    }
  }

  /// Appends the tile's shares to `found`, and tells how many they are.
  int64_t collect(int64_t tile, Shares& found) const {
    int64_t count = 0;
    for (size_t end = ends_[tile]; end != 0;) {
      const size_t block = (end - 1) / tuning::grid::kListBlockShares;
      count += std::ssize(
          found.emplace_back(slots_.get() + block * tuning::grid::kListBlockShares, slots_.get() + end));
      end = earlier_ends_[block];
    }
    return count;
  }

 private:
  std::vector<uint32_t> ends_;
  std::vector<uint32_t> earlier_ends_;  ///< For each block, the end of the one before it in its list.
  std::shared_ptr<Share> slots_;
  size_t blocks_ = 0;
};

}  // namespace isokern::detail
