#include "ops/arrays/tiles/panels.hpp"

#include <algorithm>
#include <utility>

#include "ops/arrays/tuning.hpp"

namespace isokern::detail::tiles {
namespace {

/// Up to about `most`, so that the pieces of `extent` are alike and fill vectors.
int64_t even_piece(int64_t extent, int64_t most) {
  if (most >= extent) return extent;
  const int64_t piece = ceil_div(extent, ceil_div(extent, most));
  return most < tuning::lines::kLaneMultiple
             ? piece
             : std::min(ceil_div(piece, tuning::lines::kLaneMultiple) * tuning::lines::kLaneMultiple, extent);
}

}  // namespace

int nearest_axis(const Walk& walk, Side side, int except) {
  int best = except == 0 ? 1 : 0;
  for (int k = best + 1; k < walk.rank; ++k) {
    if (k != except && distance(walk.axes[k], side) < distance(walk.axes[best], side)) best = k;
  }
  return best;
}

int longest_axis(const Walk& walk, int except) {
  int best = except == 0 ? 1 : 0;
  for (int k = best + 1; k < walk.rank; ++k) {
    if (k != except && walk.axes[k].extent > walk.axes[best].extent) best = k;
  }
  return best;
}

PanelGrid::PanelGrid(const Walk& lines, const PanelWish& wish)
    : steps_(lines), lanes_axis_(wish.lanes_axis), strips_axis_(nearest_axis(lines, kInput, lanes_axis_)) {
  const Walk::Axis& lanes = lines.axes[lanes_axis_];
  int64_t fewest_strips = 1;
  for (const Side side : {kOutput, kInput}) {
    const int axis = nearest_axis(lines, side);
    const int64_t apart = distance(lines.axes[axis], side);
    if (axis == lanes_axis_ || apart >= tuning::lines::kShortestRunElements ||
        (side == kOutput && !wish.weighs_output))
      continue;
    strips_axis_ = axis;
    fewest_strips =
        std::min({ceil_div(tuning::lines::kShortestRunElements, apart), lines.axes[axis].extent,
                  std::max<int64_t>(wish.lines / std::min(lanes.extent, tuning::lines::kLaneMultiple), 1)});
  }
  const int64_t smallest =
      fewest_strips > 1 ? tuning::lines::kSmallestDensePanelElements : tuning::lines::kSmallestPanelElements;
  if (lanes.extent * lines.axes[strips_axis_].extent * wish.length < smallest)
    strips_axis_ = longest_axis(lines, lanes_axis_);
  largest_ = {lanes, lines.axes[strips_axis_], {}};
  all_lanes_ = lanes.extent;
  all_strips_ = largest_.strips.extent;
  largest_.lanes.extent = even_piece(all_lanes_, std::max<int64_t>(wish.lines / fewest_strips, 1));
  largest_.strips.extent =
      even_piece(all_strips_, std::max(wish.lines / largest_.lanes.extent, fewest_strips));

  const auto step_by = [](const Walk::Axis& taken, int64_t all) {
    return Walk::Axis{ceil_div(all, taken.extent), taken.input * taken.extent, taken.output * taken.extent};
  };
  steps_.axes[lanes_axis_] = step_by(largest_.lanes, all_lanes_);
  steps_.axes[strips_axis_] = step_by(largest_.strips, all_strips_);
  const auto follow_swap = [](int& axis, int k) { axis = axis == k ? k - 1 : (axis == k - 1 ? k : axis); };
  for (int next = 1; next < lines.rank; ++next) {
    for (int k = next; k > 0 && distance(steps_.axes[k], kInput) < distance(steps_.axes[k - 1], kInput);
         --k) {
      std::swap(steps_.axes[k], steps_.axes[k - 1]);
      follow_swap(lanes_axis_, k);
      follow_swap(strips_axis_, k);
    }
  }
}

Panel PanelGrid::operator[](int64_t index) const {
  Panel panel = largest_;
  for (int k = 0; index > 0; ++k) {
    const Walk::Axis& step = steps_.axes[k];
    const int64_t place = index % step.extent;
    index /= step.extent;
    panel.origin.input += place * step.input;
    panel.origin.output += place * step.output;
    if (k == lanes_axis_)
      panel.lanes.extent = std::min(panel.lanes.extent, all_lanes_ - place * panel.lanes.extent);
    if (k == strips_axis_)
      panel.strips.extent = std::min(panel.strips.extent, all_strips_ - place * panel.strips.extent);
  }
  return panel;
}

}  // namespace isokern::detail::tiles
