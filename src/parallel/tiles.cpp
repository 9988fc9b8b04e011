#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "isokern/detail/cpu_tiles.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/parallel_for.hpp"
#include "parallel/tuning.hpp"

namespace isokern::detail {
namespace {

using PerAxis = std::array<int64_t, 6>;

int nth_fastest_axis(Layout order, int rank, int n) { return order == Layout::right ? rank - 1 - n : n; }

/// Fills in the sizes that were left open, from the fastest axis on: long runs vectorise, and a tile
/// should repay finding it while each thread still gets several.
PerAxis tile_sizes(const TiledBox& box) {
  const int64_t points = count_points(box.rank, box.lower, box.upper);
  int64_t room =
      std::clamp<int64_t>(points / (tuning::parallel::kTilesPerThread * threads_for(box.device, points, 1)),
                          1, tuning::parallel::kMostTilePoints);
  PerAxis sizes{};
  for (int n = 0; n < box.rank; ++n) {
    const int axis = nth_fastest_axis(box.point_order, box.rank, n);
    sizes[axis] = std::min(box.tile[axis] > 0 ? box.tile[axis] : room, box.upper[axis] - box.lower[axis]);
    room = std::max<int64_t>(room / sizes[axis], 1);
  }
  return sizes;
}

}  // namespace

int64_t count_points(int rank, const int64_t* lower, const int64_t* upper) {
  for (int axis = 0; axis < rank; ++axis) {
    if (lower[axis] > upper[axis]) {
      throw InvalidArgument(
          fmt::format("MDRange: on axis {}, lower {} is past upper {}", axis, lower[axis], upper[axis]));
    }
  }
  if (!std::equal(lower, lower + rank, upper, std::less())) return 0;
  int64_t count = 1;
  for (int axis = 0; axis < rank; ++axis) {
    int64_t extent = 0;
    if (__builtin_sub_overflow(upper[axis], lower[axis], &extent) ||
        __builtin_mul_overflow(count, extent, &count)) {
      throw InvalidArgument("the range has 2^63 points or more");
    }
  }
  return count;
}

void check_orders(Layout tile_order, Layout point_order) {
  if (tile_order == Layout::stride || point_order == Layout::stride)
    throw InvalidArgument("MDRange: an order is Layout::right or Layout::left");
}

void for_each_tile(const TiledBox& box, FunctionRef<void(const int64_t*, const int64_t*)> body) {
  const PerAxis sizes = tile_sizes(box);
  PerAxis counts{};
  int64_t tiles = 1;
  for (int axis = 0; axis < box.rank; ++axis) {
    counts[axis] = (box.upper[axis] - box.lower[axis] - 1) / sizes[axis] + 1;
    tiles *= counts[axis];
  }
  for_each_share(Range(box.device, tiles).shared(box.sharing), [&](int64_t first, int64_t end) {
    PerAxis lower{};
    PerAxis upper{};
    for (int64_t tile = first; tile < end; ++tile) {
      int64_t rest = tile;
      for (int n = 0; n < box.rank; ++n) {
        const int axis = nth_fastest_axis(box.tile_order, box.rank, n);
        lower[axis] = box.lower[axis] + take_remainder(rest, counts[axis]) * sizes[axis];
        upper[axis] = lower[axis] + std::min(sizes[axis], box.upper[axis] - lower[axis]);
      }
      body(lower.data(), upper.data());
    }
  });
}

}  // namespace isokern::detail
