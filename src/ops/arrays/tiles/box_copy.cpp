#include "ops/arrays/tiles/box_copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <utility>

#include "ops/arrays/tiles/panels.hpp"

namespace isokern::detail::tiles {
namespace {

// About a core's own cache.
constexpr int64_t kNearBytes = 1 << 20;
// Shorter runs are packed first, and converted together.
constexpr int64_t kShortestConvertedRun = 64;
// The call of a kernel costs as much as moving this many elements one by one.
constexpr int64_t kSmallestPlane = 32;

/// The same copy with the fewest axes, in the order of the destination's memory.
Box merged(Box box) {
  for (int next = 1; next < box.rank; ++next) {
    for (int k = next; k > 0 && box.axes[k].output < box.axes[k - 1].output; --k)
      std::swap(box.axes[k], box.axes[k - 1]);
  }
  Box result{1, {{1, 1, 1}}};
  for (int k = 0; k < box.rank; ++k) {
    const Walk::Axis& axis = box.axes[k];
    Walk::Axis& last = result.axes[result.rank - 1];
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

/// Calls `body(offsets)` for each point of the axes from `first` on.
template <class Body>
void for_each_point(const Box& box, int first, const Body& body) {
  int64_t places[std::size(Box{}.axes)] = {};
  for (Walk::Offsets offsets;;) {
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

template <class Word>
void copy_words(Walk::Axis inner, Walk::Axis outer, const char* source, char* destination) {
  if (inner.extent < std::min(outer.extent, kSmallestPlane / 2)) std::swap(inner, outer);
  for (int64_t run = 0; run < outer.extent; ++run) {
    const Word* __restrict from = reinterpret_cast<const Word*>(source) + run * outer.input;
    Word* __restrict to = reinterpret_cast<Word*>(destination) + run * outer.output;
    // The compiler vectorises the loops of constant strides: broadcasts, and the parts of pairs.
    if (inner.output == 1 && inner.input == 0) {
      std::fill_n(to, inner.extent, *from);
    } else if (inner.output == 1 && inner.input == 2) {
      for (int64_t i = 0; i < inner.extent; ++i) to[i] = from[2 * i];
    } else {
#pragma GCC unroll 4
      for (int64_t i = 0; i < inner.extent; ++i) to[i * inner.output] = from[i * inner.input];
    }
  }
}

void copy_one_by_one(const Plane& plane, const char* from, char* to) {
  switch (plane.element_bytes) {
    case 1: return copy_words<uint8_t>(plane.inner, plane.outer, from, to);
    case 2: return copy_words<uint16_t>(plane.inner, plane.outer, from, to);
    case 4: return copy_words<uint32_t>(plane.inner, plane.outer, from, to);
    default: return copy_words<uint64_t>(plane.inner, plane.outer, from, to);
  }
}

/// Puts the axes after the first in the order of the array's memory, but second the one that suits a plane.
void arrange(Box& box, bool loads) {
  Walk::Axis* const second = box.axes + 1;
  Walk::Axis* const end = box.axes + box.rank;
  const auto nearer_in_source = [](const Walk::Axis& a, const Walk::Axis& b) {
    return distance(a, kInput) < distance(b, kInput);
  };
  if (loads) {
    for (Walk::Axis* axis = second; axis < end; ++axis)
      std::iter_swap(axis, std::min_element(axis, end, nearer_in_source));
  }
  Walk::Axis* partner = box.axes[0].input == 1 ? second : std::min_element(second, end, nearer_in_source);
  if (box.axes[0].extent * partner->extent < kSmallestPlane)
    partner = std::max_element(second, end, [](const auto& a, const auto& b) { return a.extent < b.extent; });
  std::rotate(second, partner, partner + 1);
}

}  // namespace

BoxCopier::BoxCopier(const Options& options)
    : kernels_(MoveKernels::best()),
      convert_(options.from == options.to ? nullptr
                                          : kernels_.converter(options.from, options.to, options.clamps)),
      from_bytes_(itemsize(options.from)),
      to_bytes_(itemsize(options.to)),
      loads_(options.loads),
      is_far_(options.array_size * (loads_ ? from_bytes_ : to_bytes_) > kNearBytes) {}

void BoxCopier::copy(Box box, const char* from, char* to) {
  box = merged(box);
  if (!converts()) return move(box, to_bytes_, from, to);
  const Walk::Axis& run = box.axes[0];
  if (run.input == 1 && run.output == 1 && (box.rank == 1 || run.extent >= kShortestConvertedRun)) {
    return for_each_point(box, 1, [&](const Walk::Offsets& at) {
      convert_(from + at.input * from_bytes_, to + at.output * to_bytes_, run.extent);
    });
  }
  Box gather = box;
  Box scatter = box;
  int64_t count = 1;
  for (int k = 0; k < box.rank; count *= box.axes[k++].extent)
    gather.axes[k].output = scatter.axes[k].input = count;
  scatter = merged(scatter);
  const bool scatters = scatter.rank > 1 || scatter.axes[0].output != 1;
  char* converted = staging_.reserve(count * (to_bytes_ + from_bytes_) + 64);
  char* gathered = converted + ceil_div(count * to_bytes_, 64) * 64;
  move(merged(gather), from_bytes_, from, gathered);
  convert_(gathered, scatters ? converted : to, count);
  if (scatters) move(scatter, to_bytes_, converted, to);
}

void BoxCopier::move(Box box, int64_t bytes, const char* from, char* to) const {
  if (box.rank > 2) arrange(box, loads_);
  const Walk::Axis& inner = box.axes[0];
  const Walk::Axis& outer = box.axes[1];
  const bool copies_runs = inner.output == 1 && inner.input == 1;
  const bool transposes = inner.output == 1 && outer.input == 1;
  // The processor itself prefetches runs that follow each other closely.
  const bool has_gaps = loads_ && !copies_runs
                            ? std::abs(inner.input) > 2 * outer.extent
                            : std::abs(loads_ ? outer.input : outer.output) > 2 * inner.extent;
  const Plane plane{inner, outer, bytes, loads_, is_far_ && has_gaps};
  for_each_point(box, 2, [&](const Walk::Offsets& at) {
    const char* source = from + at.input * bytes;
    char* destination = to + at.output * bytes;
    if (copies_runs) return kernels_.copy_runs(plane, source, destination);
    if (!transposes || !kernels_.transpose(plane, source, destination))
      copy_one_by_one(plane, source, destination);
  });
}

}  // namespace isokern::detail::tiles
