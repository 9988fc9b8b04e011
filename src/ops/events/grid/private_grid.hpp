#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "isokern/detail/memory.hpp"
#include "ops/events/binning.hpp"

namespace isokern::detail {

/// One CPU thread's cells, as narrow as the rule allows. What a hot pixel loses when its cell wraps is
/// kept on the side. A plane is cleared when it is first needed: a thread's share of a sorted stream
/// touches few.
template <Rule kRule, class Cell>
class PrivateGrid {
 public:
  explicit PrivateGrid(const Binning& binning)
      : binning_(binning),
        cells_(std::static_pointer_cast<Cell>(scratch_bytes(Device(), bytes(binning)))),
        is_open_(binning.planes() + kSparePlanes) {}

  static int64_t bytes(const Binning& binning) {
    return (binning.planes() + kSparePlanes) * binning.pixels() * int64_t{sizeof(Cell)};
  }

  /// The cells, ready for events in this range of accepted times.
  Cell* open(const TimeRange& times) {
    const int64_t oldest = binning_.offset_of(times.first);
    const int64_t newest = binning_.offset_of(times.last);
    if constexpr (kRule == Rule::voxel || kRule == Rule::histogram) {
      for (const bool on : {false, true}) {
        open_planes(shares_of<kRule>(binning_, oldest, on).plane,
                    shares_of<kRule>(binning_, newest, on).plane + (kRule == Rule::voxel ? 1 : 0));
      }
    } else {
      open_planes(0, binning_.planes() - 1);
    }
    return cells_.get();
  }

  ISOKERN_INLINE void add(Cell* cell, Cell amount) {
    if constexpr (kRule == Rule::latest) {
      *cell = std::max(*cell, amount);
    } else if constexpr (kRule == Rule::histogram) {
      *cell += *cell < UINT8_MAX ? 1 : 0;
    } else if (__builtin_add_overflow(*cell, amount, cell)) [[unlikely]] {
      note_wrap(cell, amount);
    }
  }

  ISOKERN_INLINE void add_event(int64_t pixel, int64_t offset, bool on) {
    share_out<kRule>(binning_, offset, on, [&](int plane, int64_t amount) {
      open_plane(plane);
      add(cells_.get() + plane * binning_.pixels() + pixel, static_cast<Cell>(amount));
    });
  }

  /// The cell, or null if its plane got no events.
  const Cell* find(int64_t cell) const {
    return is_open_[cell / binning_.pixels()] != 0 ? cells_.get() + cell : nullptr;
  }

  /// The whole sums of the cells that wrapped in any of the private grids.
  static std::map<int64_t, int64_t> wrapped_sums(
      const std::vector<std::unique_ptr<PrivateGrid>>& private_grids) {
    std::map<int64_t, int64_t> sums;
    for (const auto& own : private_grids) {
      for (const auto& [cell, wraps] : own->wraps_) sums[cell] += wraps * (int64_t{1} << 32);
    }
    for (auto& [cell, sum] : sums) {
      for (const auto& own : private_grids) sum += own->find(cell) != nullptr ? *own->find(cell) : 0;
    }
    return sums;
  }

  Summary summary;

 private:
  /// Shares past the last bin land here, so that the inner loop needs no test.
  static constexpr int kSparePlanes = kRule == Rule::voxel ? 2 : 0;

  void open_plane(int plane) {
    if (is_open_[plane] != 0) return;
    is_open_[plane] = 1;
    std::fill_n(cells_.get() + plane * binning_.pixels(), binning_.pixels(), 0);
  }

  void open_planes(int first, int last) {
    for (int plane = first; plane <= last; ++plane) open_plane(plane);
  }

  // An input that could wrap 64 bits is refused before its grid is read.
  __attribute__((noinline)) void note_wrap(const Cell* cell, Cell amount) {
    const int64_t index = cell - cells_.get();
    if (index < binning_.channels * binning_.pixels()) wraps_[index] += amount > 0 ? 1 : -1;
  }

  Binning binning_;
  std::shared_ptr<Cell> cells_;
  std::vector<uint8_t> is_open_;
  std::map<int64_t, int64_t> wraps_;
};

}  // namespace isokern::detail
