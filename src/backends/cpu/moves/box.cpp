#include "backends/cpu/moves/box.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "backends/cpu/moves/planes.hpp"
#include "backends/tuning.hpp"

namespace isokern::detail::moves {
namespace {

/// An axis that moves through no memory counts as the farthest.
int64_t distance_in_source(const Axis& axis) { return axis.input == 0 ? INT64_MAX : std::abs(axis.input); }

/// Puts the axes after the first in the order of the array's memory, but second the one that suits a plane.
void arrange(Box& box, bool loads) {
  Axis* const second = box.axes + 1;
  Axis* const end = box.axes + box.rank;
  const auto nearer_in_source = [](const Axis& a, const Axis& b) {
    return distance_in_source(a) < distance_in_source(b);
  };
  if (loads) {
    for (Axis* axis = second; axis < end; ++axis)
      std::iter_swap(axis, std::min_element(axis, end, nearer_in_source));
  }
  Axis* partner = box.axes[0].input == 1 ? second : std::min_element(second, end, nearer_in_source);
  if (box.axes[0].extent * partner->extent < tuning::cpu::kSmallestPlaneElements)
    partner = std::max_element(second, end, [](const auto& a, const auto& b) { return a.extent < b.extent; });
  std::rotate(second, partner, partner + 1);
}

}  // namespace

Box merged(Box box) {
  for (int next = 1; next < box.rank; ++next) {
    for (int k = next; k > 0 && box.axes[k].output < box.axes[k - 1].output; --k)
      std::swap(box.axes[k], box.axes[k - 1]);
  }
  Box result{1, {{1, 1, 1}}};
  for (int k = 0; k < box.rank; ++k) {
    const Axis& axis = box.axes[k];
    Axis& last = result.axes[result.rank - 1];
    if (last.extent == 1) {
      last = axis;
    } else if (axis.input == last.input * last.extent && axis.output == last.output * last.extent) {
      last.extent *= axis.extent;
    } else {
      result.add(axis);
    }
  }
  return result;
}

void move_box(Box box, int64_t bytes, const char* from, char* to, FarSide far) {
  const PlaneKernels& kernels = PlaneKernels::best();
  if (box.rank > 2) arrange(box, far.is_source);
  const Axis& inner = box.axes[0];
  const Axis& outer = box.axes[1];
  const bool copies_runs = inner.output == 1 && inner.input == 1;
  const bool transposes = inner.output == 1 && outer.input == 1;
  // The processor itself prefetches runs that follow each other closely.
  const bool has_gaps = far.is_source && !copies_runs
                            ? std::abs(inner.input) > 2 * outer.extent
                            : std::abs(far.is_source ? outer.input : outer.output) > 2 * inner.extent;
  const Plane plane{inner, outer, bytes, far.is_source, far.bytes > tuning::cpu::kNearBytes && has_gaps};
  for_each_point(box, 2, [&](const Offsets& at) {
    const char* source = from + at.input * bytes;
    char* destination = to + at.output * bytes;
    if (copies_runs) return kernels.copy_runs(plane, source, destination);
    if (!transposes || !kernels.transpose(plane, source, destination))
      kernels.copy_one_by_one(plane, source, destination);
  });
}

}  // namespace isokern::detail::moves
