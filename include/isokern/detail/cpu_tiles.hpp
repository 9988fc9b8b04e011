#pragma once

#include "isokern/detail/function_ref.hpp"
#include "isokern/detail/points.hpp"

#pragma GCC visibility push(default)

// An MDRange on CPU threads.
namespace isokern::detail {

/// An MDRange of any rank, with at least one point.
struct TiledBox {
  Device device;
  int rank;
  const int64_t* lower;
  const int64_t* upper;
  const int64_t* tile;
  Layout tile_order;
  Layout point_order;
  Sharing sharing;
};

/// Calls `body(lower, upper)` once for each tile.
void for_each_tile(const TiledBox& box, FunctionRef<void(const int64_t*, const int64_t*)> body);

template <Layout Order, int Depth, int Rank, class Body>
__attribute__((always_inline)) inline void visit_tile(const Indices<Rank>& lower, const Indices<Rank>& upper,
                                                      Indices<Rank>& point, const Body& body) {
  if constexpr (Depth == Rank) {
    call_at(body, point);
  } else {
    constexpr int kAxis = Order == Layout::right ? Depth : Rank - 1 - Depth;
    const int64_t end = upper[kAxis];
    ISOKERN_INDEPENDENT
    for (int64_t i = lower[kAxis]; i < end; ++i) {
      point[kAxis] = i;
      visit_tile<Order, Depth + 1>(lower, upper, point, body);
    }
  }
}

template <int Rank, class Body>
void host_for(const MDRange<Rank>& range, const Body& body) {
  const MDRangeOptions<Rank>& options = range.options();
  const TiledBox box{range.device(),       Rank,
                     range.lower().values, range.upper().values,
                     options.tile.values,  options.tile_order,
                     options.point_order,  options.sharing};
  for_each_tile(box, [&](const int64_t* from, const int64_t* to) {
    Indices<Rank> lower;
    Indices<Rank> upper;
    Indices<Rank> point;
    std::copy_n(from, Rank, lower.values);
    std::copy_n(to, Rank, upper.values);
    if (Rank > 1 && options.point_order == Layout::left)
      return visit_tile<Layout::left, 0>(lower, upper, point, body);
    visit_tile<Layout::right, 0>(lower, upper, point, body);
  });
}

}  // namespace isokern::detail

#pragma GCC visibility pop
