#pragma once

#include <cstdint>

#include "isokern/range.hpp"
#include "isokern/view.hpp"

#pragma GCC visibility push(default)

namespace isokern {

template <int Rank>
struct MDRangeOptions {
  /// Tiles start at the lower corner. A size of 0 or less is chosen for you. On a GPU it is a hint.
  Indices<Rank> tile{};
  /// Which axis runs fastest, from tile to tile and within one: `right` is the last, and `left` the first.
  Layout tile_order = Layout::right;
  Layout point_order = Layout::right;
  /// A chunk counts tiles.
  Sharing sharing{};
};

namespace detail {

/// The number of points. Throws InvalidArgument if a bound is reversed, or there are 2^63 or more.
int64_t count_points(int rank, const int64_t* lower, const int64_t* upper);

void check_orders(Layout tile_order, Layout point_order);

}  // namespace detail

/// The points from `lower` up to but excluding `upper`, and the device that visits them. Indices may be
/// negative. No option changes a result.
template <int Rank>
class MDRange {
  static_assert(Rank >= 1 && Rank <= 6, "an MDRange has 1 to 6 axes");

 public:
  MDRange(const Device& device, const Indices<Rank>& lower, const Indices<Rank>& upper,
          const MDRangeOptions<Rank>& options = {})
      : points_(
            Range(device, detail::count_points(Rank, lower.values, upper.values)).shared(options.sharing)),
        lower_(lower),
        upper_(upper),
        options_(options) {
    detail::check_orders(options.tile_order, options.point_order);
  }

  /// From 0 on each axis.
  MDRange(const Device& device, const Indices<Rank>& extents) : MDRange(device, {}, extents) {}

  const Device& device() const { return points_.device(); }
  const Indices<Rank>& lower() const { return lower_; }
  const Indices<Rank>& upper() const { return upper_; }
  const MDRangeOptions<Rank>& options() const { return options_; }
  uint64_t size() const { return points_.size(); }

 private:
  Range points_;
  Indices<Rank> lower_;
  Indices<Rank> upper_;
  MDRangeOptions<Rank> options_;
};

}  // namespace isokern

#pragma GCC visibility pop
