#pragma once

#include "isokern/member.hpp"

#pragma GCC visibility push(default)

// Loops within a team. Their *workers* are its threads, a thread's lanes, or all lanes of all threads.
namespace isokern::detail {

enum class Level : uint8_t { threads, lanes, threads_and_lanes };

template <Level L, int Rank>
struct NestedRange {
  static constexpr bool kOverThreads = L != Level::lanes;
  static constexpr bool kOverLanes = L != Level::threads;

  const TeamState& state;
  Points<Rank> points;

  ISOKERN_INLINE int lanes() const { return kOverLanes ? state.vector_length : 1; }
  ISOKERN_INLINE int workers() const { return (kOverThreads ? state.team_size : 1) * lanes(); }
  /// The worker that is this thread's first lane.
  ISOKERN_INLINE int first_worker() const { return kOverThreads ? state.team_rank * lanes() : 0; }

  /// Where a worker's contiguous share starts.
  ISOKERN_INLINE int64_t share_start(int worker) const {
    const int64_t start = workers() == 1 ? worker * points.count : worker * ceil_div(points.count, workers());
    return start < points.count ? start : points.count;
  }

#ifdef __CUDACC__
  __device__ int own_worker() const {
    return first_worker() + (kOverLanes ? static_cast<int>(threadIdx.x) : 0);
  }
#endif

  /// Calls `visit(point)` for the contiguous shares of some workers.
  template <class Visit>
  ISOKERN_INLINE void visit_shares(int worker, int count, const Visit& visit) const {
    const int64_t first = share_start(worker);
    const int64_t end = share_start(worker + count);
#ifdef __CUDA_ARCH__
    for (int64_t number = first; number < end; ++number) visit(points[number]);
#else
    points.walk(first, end - first, [&](int64_t, const Indices<Rank>& point) { visit(point); });
#endif
  }
};

template <Level L, class M>
ISOKERN_INLINE NestedRange<L, 1> nested_interval(const M& member, int64_t begin, int64_t end) {
  static_assert(std::is_same_v<M, Member>,
                "a nested policy works inside a Team's body alone, and takes its Member");
  expect_in_team(begin <= end, "a nested range begins past its end");
  return {state_of(member), {begin, end - begin, end - begin}};
}

template <Level L, class M, class... Integers>
ISOKERN_INLINE NestedRange<L, sizeof...(Integers)> nested_box(const M& member, Integers... extents) {
  static_assert(std::is_same_v<M, Member>,
                "a nested policy works inside a Team's body alone, and takes its Member");
  static_assert(sizeof...(Integers) >= 2 && sizeof...(Integers) <= 8, "a nested MD range has 2 to 8 extents");
  expect_in_team(((static_cast<int64_t>(extents) >= 0) && ...), "a nested range has a negative extent");
  return {state_of(member), {{}, {extents...}, (static_cast<int64_t>(extents) * ...)}};
}

template <Level L, int Rank, class Body>
ISOKERN_INLINE void nested_for(const NestedRange<L, Rank>& range, const Body& body) {
#ifdef __CUDA_ARCH__
  for (int64_t number = range.own_worker(); number < range.points.count; number += range.workers())
    call_at(body, range.points[number]);
  if constexpr (L != Level::threads) __syncwarp(lanes_of(range.state).mask());
#else
  const auto visit = [&](const Indices<Rank>& point) { call_at(body, point); };
  if constexpr (L == Level::lanes && Rank == 1) {
    const int64_t begin = range.points.lower[0];
    const int64_t count = range.points.count;
    ISOKERN_INDEPENDENT
    for (int64_t k = 0; k < count; ++k) visit(begin + k);
  } else {
    range.visit_shares(range.first_worker(), range.lanes(), visit);
  }
#endif
}

/// A thread's lanes after each has accumulated its points and they have been swept: in turns if
/// `Interleaved`, which is faster but needs a reducer that commutes, else in contiguous shares.
template <bool Interleaved, class Op, Level L, int Rank>
class LaneTotals {
 public:
  using Value = typename Op::Value;

  template <class Add>
  ISOKERN_INLINE LaneTotals(const Op& op, const NestedRange<L, Rank>& range, const Add& add)
      : op_(op), range_(range) {
    const Points<Rank>& points = range.points;
#ifdef __CUDA_ARCH__
    Value own = op.identity();
    if constexpr (Interleaved) {
      const int64_t step = range.workers();
      int64_t number = range.own_worker();
      // Whole rounds let the loads overlap, and a known step makes their addresses constants.
      const auto add_rounds = [&](auto turns, int64_t apart) {
        constexpr int kTurns = decltype(turns)::value;
        for (; number + (kTurns - 1) * apart < points.count; number += kTurns * apart) {
          ISOKERN_UNROLL
          for (int k = 0; k < kTurns; ++k) add(points[number + k * apart], own);
        }
      };
      if (L == Level::lanes && step == kMostLanes) add_rounds(std::integral_constant<int, 8>(), kMostLanes);
      add_rounds(std::integral_constant<int, 4>(), step);
#pragma unroll 1
      for (; number < points.count; number += step) add(points[number], own);
    } else {
      range.visit_shares(range.own_worker(), 1, [&](const Indices<Rank>& point) { add(point, own); });
    }
    nodes_[0] = L == Level::threads ? own : group_sweep_up(lanes_of(range.state), op, own);
#else
    const int lanes = range.lanes();
    if (Interleaved && range.workers() > 1) {
      for (int lane = 0; lane < lanes; ++lane) nodes_[lane] = op.identity();
      int64_t first = range.first_worker();
      if constexpr (L != Level::threads) {
        if (lanes == kMostLanes) first = add_whole_rounds(add);
      }
      for (; first < points.count; first += range.workers()) {
        const int64_t busy = points.count - first < lanes ? points.count - first : lanes;
        for (int64_t lane = 0; lane < busy; ++lane) add(points[first + lane], nodes_[lane]);
      }
    } else {
      for (int lane = 0; lane < lanes; ++lane) {
        Value own = op.identity();
        range.visit_shares(range.first_worker() + lane, 1,
                           [&](const Indices<Rank>& point) { add(point, own); });
        nodes_[lane] = own;
      }
    }
    lanes_sweep_up(op, nodes_, lanes);
#endif
  }

  ISOKERN_INLINE Value of_thread() const {
#ifdef __CUDA_ARCH__
    return L == Level::threads ? nodes_[0] : group_total(lanes_of(range_.state), op_, nodes_[0]);
#else
    return nodes_[range_.lanes() - 1];
#endif
  }

  /// Calls `visit(worker, prefix)` for the calling lane, or on the CPU for each, given the prefix before the
  /// thread.
  template <class Visit>
  ISOKERN_INLINE void with_prefixes(const Value& before, const Visit& visit) const {
#ifdef __CUDA_ARCH__
    visit(range_.own_worker(),
          L == Level::threads ? before : group_prefix(lanes_of(range_.state), op_, nodes_[0], before));
    if constexpr (L != Level::threads) __syncwarp(lanes_of(range_.state).mask());
#else
    for (int lane = 0; lane < range_.lanes(); ++lane)
      visit(range_.first_worker() + lane, lane_prefix(op_, nodes_, lane, before));
#endif
  }

  /// The same with `visit(worker)`, once `earlier` holds the workers before it. The caller gives its higher
  /// levels.
  template <class Visit>
  ISOKERN_INLINE void with_blocks(Carry<Value>& earlier, const Visit& visit) const {
#ifdef __CUDA_ARCH__
    if constexpr (L != Level::threads) group_blocks(lanes_of(range_.state), nodes_[0], earlier.totals);
    earlier.count = range_.own_worker();
    visit(range_.own_worker());
    if constexpr (L != Level::threads) __syncwarp(lanes_of(range_.state).mask());
#else
    for (int lane = 0; lane < range_.lanes(); ++lane) {
      if (lane > 0) earlier.totals[lowest_bit(lane)] = nodes_[lane - 1];
      earlier.count = range_.first_worker() + lane;
      visit(range_.first_worker() + lane);
    }
#endif
  }

 private:
#ifndef __CUDA_ARCH__
  /// With a known count, the lanes stay in registers. Returns where the next round starts.
  template <class Add>
  ISOKERN_INLINE int64_t add_whole_rounds(const Add& add) {
    Value held[kMostLanes];
    for (Value& value : held) value = op_.identity();
    int64_t first = range_.first_worker();
    for (; first + kMostLanes <= range_.points.count; first += range_.workers()) {
      for (int lane = 0; lane < kMostLanes; ++lane) add(range_.points[first + lane], held[lane]);
    }
    for (int lane = 0; lane < kMostLanes; ++lane) nodes_[lane] = held[lane];
    return first;
  }
#endif

  const Op& op_;
  const NestedRange<L, Rank>& range_;
#ifdef __CUDA_ARCH__
  Value nodes_[1];
#else
  Value nodes_[L == Level::threads ? 1 : kMostLanes];
#endif
};

template <Level L, int Rank, class R, class Body>
ISOKERN_INLINE typename R::Value nested_reduce(const NestedRange<L, Rank>& range, const R& reducer,
                                               const Body& body) {
  using Value = typename R::Value;
  const Folding<R> op{reducer};
  const LaneTotals<kCommutes<R>, Folding<R>, L, Rank> lanes(
      op, range, [&](const Indices<Rank>& point, Value& value) { contribute<R>(body, point, value); });
  if constexpr (L == Level::lanes) {
    return lanes.of_thread();
  } else {
    const ThreadGroup threads{range.state};
    return group_total(threads, op, group_sweep_up(threads, op, lanes.of_thread()));
  }
}

template <Level L, int Rank, class R, class Body>
ISOKERN_INLINE typename R::Value nested_scan(const NestedRange<L, Rank>& range, const R& reducer,
                                             const Body& body) {
  using Value = typename R::Value;
  const Folding<R> op{reducer};
  Value before = op.identity();
  const auto finish = [&](int worker, Value value) {
    range.visit_shares(worker, 1, [&](const Indices<Rank>& point) { call_at(body, point, value, true); });
    return value;
  };
  if (range.workers() == 1) return finish(0, before);

  const LaneTotals<false, Folding<R>, L, Rank> lanes(
      op, range, [&](const Indices<Rank>& point, Value& value) { call_at(body, point, value, false); });
  const ThreadGroup threads{range.state};
  Value node = lanes.of_thread();
  if constexpr (L != Level::lanes) node = group_sweep_up(threads, op, node);
  const Value total = L != Level::lanes ? group_total(threads, op, node) : node;
  if constexpr (Nested<R>) {
    Carry<Value> earlier;
    if constexpr (L != Level::lanes) group_blocks(threads, node, earlier.totals + lowest_bit(range.lanes()));
    lanes.with_blocks(earlier, [&](int worker) {
      Value own = op.identity();
      range.visit_shares(worker, 1, [&](const Indices<Rank>& point) {
        Value value[] = {own};
        earlier.nest(op, value);
        // This call comes first, since the final one may write over what it reads.
        call_at(body, point, own, false);
        call_at(body, point, value[0], true);
      });
    });
  } else {
    if constexpr (L != Level::lanes) before = group_prefix(threads, op, node, before);
    lanes.with_prefixes(before, finish);
  }
  return total;
}

}  // namespace isokern::detail

#pragma GCC visibility pop
