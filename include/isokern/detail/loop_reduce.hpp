#pragma once

#include <bit>
#include <vector>

#include "isokern/detail/folding.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/detail/tree.hpp"
#include "isokern/detail/tuning.hpp"

#ifdef __CUDACC__
#include "isokern/detail/cuda_reduce.cuh"
#endif

#pragma GCC visibility push(default)

// parallel_reduce. A *leaf* is what the body makes of the identity at one point, and the leaves are combined
// in the order of tree.hpp. If the reducer commutes, a leaf takes several points in turn, spaced so that
// neighbouring leaves read neighbouring memory.
namespace isokern::detail {

template <class R>
struct Leaves {
  static constexpr int64_t kPoints = kCommutes<R> ? 8 : 1;
  static constexpr int64_t kSpacing = 32;

  static int64_t count(int64_t points) {
    return points / (kPoints * kSpacing) * kSpacing + std::min(points % (kPoints * kSpacing), kSpacing);
  }
  ISOKERN_INLINE static int64_t first_point(int64_t leaf) {
    return (leaf & -kSpacing) * kPoints + (leaf & (kSpacing - 1));
  }
};

/// Writes `count` neighbouring leaves, which lie within one spacing unless each is one point.
template <class R, int Rank, class Body, class Value>
__attribute__((always_inline)) inline void fill_leaves(const Folding<R>& op, const Points<Rank>& points,
                                                       const Body& body, int64_t first_leaf, int64_t count,
                                                       Value* __restrict leaves) {
  const int64_t first = Leaves<R>::first_point(first_leaf);
  points.walk(first, count, [&](int64_t k, const Indices<Rank>& point) {
    Value leaf = op.identity();
    contribute<R>(body, point, leaf);
    leaves[k] = leaf;
  });
  const auto add = [&](int64_t k, const Indices<Rank>& point) { contribute<R>(body, point, leaves[k]); };
  const bool is_whole = points.count - first >= Leaves<R>::kPoints * Leaves<R>::kSpacing;
  for (int64_t turn = 1; turn < Leaves<R>::kPoints; ++turn) {
    const int64_t skipped = turn * Leaves<R>::kSpacing;
    if (is_whole) {
      points.walk(first + skipped, count, add);
    } else if (skipped < points.count - first) {
      points.walk(first + skipped, std::min(count, points.count - first - skipped), add);
    }
  }
}

/// The total of a block of leaves, which go through a buffer so that each loop over them vectorises. Where
/// any order gives the same, it is a block of points.
template <class R, int Rank, class Body>
typename R::Value block_total(const Folding<R>& op, const Points<Rank> points, const Body& body,
                              BlockCover::Block block) {
  using Value = typename R::Value;
  if constexpr (kTakesAnyOrder<R>) {
    Value total = op.identity();
    points.walk(block.offset, block.size,
                [&](int64_t, const Indices<Rank>& point) { contribute<R>(body, point, total); });
    return total;
  } else {
    constexpr auto kBuffered = static_cast<int64_t>(
        std::bit_floor(std::max<size_t>(tuning::engines::kBufferedLeavesBytes / sizeof(Value), 1)));
    const int64_t length = std::min(kBuffered, block.size);
    Carry<Value> carry;
    Value nodes[2 * kBuffered];
    for (int64_t done = 0; done < block.size; done += length) {
      constexpr int64_t kSpacing = Leaves<R>::kSpacing;
      if (kCommutes<R> && length >= kSpacing) {
        for (int64_t k = 0; k < length; k += kSpacing)
          fill_leaves(op, points, body, block.offset + done + k, kSpacing, nodes + length + k);
      } else {
        fill_leaves(op, points, body, block.offset + done, length, nodes + length);
      }
      for (int64_t width = length / 2; width > 0; width /= 2) {
        Value* __restrict parents = nodes + width;
        const Value* __restrict children = nodes + 2 * width;
        for (int64_t k = 0; k < width; ++k) parents[k] = op(children[2 * k], children[2 * k + 1]);
      }
      carry.push(op, nodes[1], length);
    }
    return carry.total(op);
  }
}

template <class R, int Rank, class Body>
typename R::Value host_reduce(const Device& device, const Points<Rank>& points, const R& reducer,
                              const Body& body) {
  using Value = typename R::Value;
  struct Part {
    Value total;
  };
  const Folding<R> op{reducer};
  const int64_t count = kTakesAnyOrder<R> ? points.count : Leaves<R>::count(points.count);
  const int threads = threads_for(device, count, 1);
  const auto largest =
      static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(count / (16 * threads), 1)));
  const BlockCover cover{0, count, largest};
  std::vector<Part> parts(cover.count());
  for_each_task(threads, std::ssize(parts), [&](int64_t index, int) {
    parts[index].total = block_total(op, points, body, cover[index]);
  });
  Value total{};
  with_standard_floats([&] {
    Carry<Value> carry;
    for (const Part& part : parts) carry.push(op, part.total, cover.size_at(carry.count));
    total = carry.total(op);
  });
  return total;
}

#ifdef __CUDACC__
/// The leaves, as the one line of a batch.
template <class R, int Rank, class Body>
struct PointLine {
  using Value = typename R::Value;
  /// A large Value costs more to combine than to add to. Then leaf j is the points j, j + step, ...
  static constexpr bool kGathers = kTakesAnyOrder<R> && sizeof(Value) > 16;
  static constexpr int kRun = kCommutes<R> || sizeof(Value) > 8 ? 1 : 2;
  static constexpr int kBytesPerLane =
      static_cast<int>(sizeof(Value)) * (kCommutes<R> || sizeof(Value) > 16 ? 1 : 8);

  Folding<R> op;
  Points<Rank> points;
  Body body;
  int64_t step;

  __device__ __forceinline__ Value load(int64_t leaf) const {
    Value value = op.identity();
    const int64_t first = kGathers ? leaf : Leaves<R>::first_point(leaf);
    if (!kGathers &&
        (!kCommutes<R> || points.count - first > (Leaves<R>::kPoints - 1) * Leaves<R>::kSpacing)) {
      ISOKERN_UNROLL
      for (int turn = 0; turn < Leaves<R>::kPoints; ++turn)
        contribute<R>(body, points[first + turn * Leaves<R>::kSpacing], value);
    } else if constexpr (kGathers) {
      for (int64_t number = first; number < points.count; number += step)
        contribute<R>(body, points[number], value);
    } else {
#pragma unroll 1
      for (int64_t number = first; number < points.count; number += Leaves<R>::kSpacing)
        contribute<R>(body, points[number], value);
    }
    return value;
  }

  __device__ bool is_packed(int64_t /*first*/) const { return kRun > 1; }
  __device__ __forceinline__ void load_run(int64_t first, Value (&run)[kRun]) const {
    ISOKERN_UNROLL
    for (int j = 0; j < kRun; ++j) run[j] = load(first + j);
  }
  __device__ PointLine line(int64_t /*index*/) const { return *this; }
};

template <class R, int Rank, class Body, class Sink>
void device_reduce(const Device& device, const Points<Rank>& points, const R& reducer, const Body& body,
                   const Sink& sink) {
  const CudaScope scope(device);
  const Folding<R> op{reducer};
  using Line = PointLine<R, Rank, Body>;
  const int64_t threads = scope.multiprocessors() * tuning::engines::kGatheringThreadsPerSm;
  const int64_t length = Line::kGathers ? std::min(points.count, threads) : Leaves<R>::count(points.count);
  run_reduce_passes(scope, op, Line{op, points, body, length}, {1, length}, sink);
}
#endif

}  // namespace isokern::detail

#pragma GCC visibility pop
