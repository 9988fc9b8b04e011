#pragma once

#include <cstdint>

#include "ops/arrays/operands.hpp"
#include "ops/arrays/tuning.hpp"

// On the CPU, lines are worked on in *panels* of neighbours, and a panel in *tiles* that fit the cache.
namespace isokern::detail::tiles {

/// Which of an axis's two strides is meant.
using Side = int64_t Walk::Axis::*;
inline constexpr Side kInput = &Walk::Axis::input;
inline constexpr Side kOutput = &Walk::Axis::output;

/// How far apart the neighbours on an axis are. One that moves through no memory counts as the farthest.
inline int64_t distance(const Walk::Axis& axis, Side side) {
  const int64_t stride = axis.*side;
  return axis.extent == 1 || stride == 0 ? INT64_MAX : (stride < 0 ? -stride : stride);
}

int nearest_axis(const Walk& walk, Side side, int except = -1);
int longest_axis(const Walk& walk, int except = -1);

/// Whether the input is one packed line of the working dtype that fits a tile, and continues no other.
inline bool is_short_row(const ArrayOperands& operands) {
  const Walk::Axis& along = operands.along.axes[0];
  return operands.state == nullptr && operands.lines.count() == 1 && operands.along.rank == 1 &&
         along.input == 1 && along.extent <= tuning::lines::kLongestPlainLineElements &&
         operands.input_dtype == operands.dtype;
}

/// A rectangle of lines: `strips` of neighbouring `lanes`.
struct Panel {
  Walk::Axis lanes;
  Walk::Axis strips;
  Walk::Offsets origin;

  int64_t lines() const { return lanes.extent * strips.extent; }
};

/// What a grid's panels should be like.
struct PanelWish {
  int lanes_axis;
  int64_t lines;
  /// Of a line, so that tiny panels can be avoided.
  int64_t length;
  /// Whether a panel should fill cache lines of the output too.
  bool weighs_output;
};

/// Cuts lines into panels, numbered in the order of the input's memory.
class PanelGrid {
 public:
  PanelGrid(const Walk& lines, const PanelWish& wish);

  int64_t count() const { return steps_.count(); }
  const Panel& largest() const { return largest_; }
  Panel operator[](int64_t index) const;

 private:
  Panel largest_;
  Walk steps_;  // From panel to panel.
  int lanes_axis_;
  int strips_axis_;
  int64_t all_lanes_;
  int64_t all_strips_;
};

}  // namespace isokern::detail::tiles
