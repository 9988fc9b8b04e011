#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "isokern/md_range.hpp"

// A policy promises no order, so the compiler need not prove the turns of its loop independent.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDA_ARCH__)
#define ISOKERN_INDEPENDENT _Pragma("GCC ivdep")
#else
#define ISOKERN_INDEPENDENT
#endif

#pragma GCC visibility push(default)

// A policy's points, numbered from 0 with the last axis running fastest. Reductions and scans combine in
// the order of these numbers.
namespace isokern::detail {

template <int Rank, class Body, int... Axes, class... Rest>
ISOKERN_INLINE void call_at(std::integer_sequence<int, Axes...> /*axes*/, const Body& body,
                            const Indices<Rank>& point, Rest&&... rest) {
  body(point[Axes]..., static_cast<Rest&&>(rest)...);
}

/// `body(i0, i1, ..., rest...)`.
template <int Rank, class Body, class... Rest>
ISOKERN_INLINE void call_at(const Body& body, const Indices<Rank>& point, Rest&&... rest) {
  call_at(std::make_integer_sequence<int, Rank>(), body, point, static_cast<Rest&&>(rest)...);
}

/// Leaves the quotient in `number`. Processors divide 32 bits several times faster than 64.
ISOKERN_INLINE int64_t take_remainder(int64_t& number, int64_t divisor) {
  const int64_t whole = number;
  number = (number | divisor) >> 32 == 0 ? static_cast<uint32_t>(number) / static_cast<uint32_t>(divisor)
                                         : number / divisor;
  return whole - number * divisor;
}

template <int Rank>
struct Points {
  Indices<Rank> lower;
  Indices<Rank> extents;
  int64_t count;

  ISOKERN_INLINE Indices<Rank> operator[](int64_t number) const {
    Indices<Rank> point;
    ISOKERN_UNROLL
    for (int axis = Rank - 1; axis > 0; --axis)
      point[axis] = lower[axis] + take_remainder(number, extents[axis]);
    point[0] = lower[0] + number;
    return point;
  }

  /// Calls `visit(k, point)` for the `length` points from number `first` on, with k from 0.
  template <class Visit>
  __attribute__((always_inline)) void walk(int64_t first, int64_t length, const Visit& visit) const {
    constexpr int kLast = Rank - 1;
    for (int64_t done = 0; done < length;) {
      Indices<Rank> point = (*this)[first + done];
      const int64_t start = point[kLast];
      const int64_t run =
          Rank == 1 ? length : std::min(length - done, extents[kLast] - (start - lower[kLast]));
      for (int64_t k = 0; k < run; ++k) {
        point[kLast] = start + k;
        visit(done + k, point);
      }
      done += run;
    }
  }
};

template <int Rank>
Points<Rank> points_of(const MDRange<Rank>& range) {
  Points<Rank> points{range.lower(), {}, static_cast<int64_t>(range.size())};
  for (int axis = 0; axis < Rank && points.count > 0; ++axis)
    points.extents[axis] = range.upper()[axis] - range.lower()[axis];
  return points;
}

inline Points<1> points_of(const Range& range) {
  return points_of(MDRange<1>(range.device(), range.begin(), range.end()));
}

template <class Policy>
concept PointPolicy = requires(const Policy& policy) {
  points_of(policy);
  policy.device();
};

}  // namespace isokern::detail

#pragma GCC visibility pop
