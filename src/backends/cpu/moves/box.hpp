#pragma once

#include <cstdint>

namespace isokern::detail::moves {

/// `input` is the source's stride, and `output` the destination's. They count elements.
struct Axis {
  int64_t extent = 1;
  int64_t input = 0;
  int64_t output = 0;
};

struct Offsets {
  int64_t input = 0;
  int64_t output = 0;
};

/// The axes of a copy, in any order. The destination's strides are positive.
struct Box {
  static constexpr int kMostAxes = 6;

  int rank = 0;
  Axis axes[kMostAxes];

  void add(const Axis& axis) {
    if (axis.extent > 1) axes[rank++] = axis;
  }
};

/// The side of a copy that may be outside the cache.
struct FarSide {
  bool is_source;
  int64_t bytes;  ///< Of the whole array.
};

/// The same copy with the fewest axes, in the order of the destination's memory.
Box merged(Box box);

/// Copies elements of so many bytes. The box is a merged one.
void move_box(Box box, int64_t bytes, const char* from, char* to, FarSide far);

/// Calls `body(offsets)` for each point of the axes from `first` on.
template <class Body>
void for_each_point(const Box& box, int first, const Body& body) {
  int64_t places[Box::kMostAxes] = {};
  for (Offsets offsets;;) {
    body(offsets);
    int k = first;
    for (; k < box.rank && ++places[k] == box.axes[k].extent; places[k++] = 0) {
      offsets.input -= (box.axes[k].extent - 1) * box.axes[k].input;
      offsets.output -= (box.axes[k].extent - 1) * box.axes[k].output;
    }
    if (k >= box.rank) return;
    offsets.input += box.axes[k].input;
    offsets.output += box.axes[k].output;
  }
}

}  // namespace isokern::detail::moves
