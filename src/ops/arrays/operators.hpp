#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/dtypes.hpp"
#include "isokern/detail/tree.hpp"
#include "isokern/scan.hpp"

// The built-in operators. Eight types serve all dtypes: signed sums wrap as unsigned ones, and a mask
// turns every minimum and maximum into one comparison.
namespace isokern::detail {

template <class T>
struct Add {
  using Element = T;
  using Value = T;
  static constexpr bool kNested = std::is_floating_point_v<T>;

  // Adding +0.0 would turn -0.0 into +0.0.
  ISOKERN_FUNCTION T identity() const { return std::is_floating_point_v<T> ? -T{0} : T{0}; }
  ISOKERN_INLINE T operator()(T earlier, T later) const { return earlier + later; }
};

/// The least value once the bits of `flip` are inverted; `T` is a float or a signed integer.
template <class T>
struct Extreme {
  using Element = T;
  using Value = T;
  static constexpr T kGreatest =
      std::is_floating_point_v<T> ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();

  BitsOf<T> flip;

  ISOKERN_INLINE T key(T value) const { return bit_cast<T>(bit_cast<BitsOf<T>>(value) ^ flip); }
  ISOKERN_FUNCTION T identity() const { return key(kGreatest); }

  /// Whether `later` takes the place of `earlier`: NaN wins, and a tie keeps the earlier.
  ISOKERN_INLINE bool replaces(T earlier, T later) const {
    const T kept = key(earlier);
    return kept == kept && !(kept <= key(later));  // NOLINT(misc-redundant-expression)
  }
  ISOKERN_INLINE T operator()(T earlier, T later) const { return replaces(earlier, later) ? later : earlier; }
};

/// An extreme and its index.
template <class T>
struct Locate {
  using Element = T;
  struct Value {
    T value;
    int64_t index;
  };

  Extreme<T> extreme;

  // Reductions pad on the right alone, where a tie loses.
  ISOKERN_FUNCTION Value identity() const { return {extreme.identity(), -1}; }
  ISOKERN_INLINE Value operator()(const Value& earlier, const Value& later) const {
    return extreme.replaces(earlier.value, later.value) ? later : earlier;
  }
};

/// `Inner`, started anew at each head.
template <class Inner>
struct Segmented {
  using Element = typename Inner::Element;
  struct Value {
    Element value;
    uint32_t head;
  };
  static constexpr bool kNested = Nested<Inner>;

  Inner inner;

  ISOKERN_FUNCTION Value identity() const { return {inner.identity(), 0}; }
  ISOKERN_INLINE Value operator()(const Value& earlier, const Value& later) const {
    return {later.head != 0 ? later.value : inner(earlier.value, later.value), earlier.head | later.head};
  }
};

template <class Operator>
inline constexpr bool kIsSegmented = false;
template <class Inner>
inline constexpr bool kIsSegmented<Segmented<Inner>> = true;

template <class Operator>
inline constexpr bool kLocates = false;
template <class T>
inline constexpr bool kLocates<Locate<T>> = true;

inline bool locates(Op op) { return op == Op::argmin || op == Op::argmax; }

template <class T>
Extreme<T> make_extreme(DType dtype, Op op) {
  constexpr BitsOf<T> kSign = BitsOf<T>{1} << (8 * sizeof(T) - 1);
  const bool greatest = op == Op::max || op == Op::argmax;
  if (is_float(dtype)) return {greatest ? kSign : 0};
  return {(greatest ? ~BitsOf<T>{0} : 0) ^ (is_signed(dtype) ? 0 : kSign)};
}

template <class Visitor>
void visit_extreme(DType dtype, Op op, const Visitor& visitor) {
  if (dtype == DType::float32) return visitor(make_extreme<float>(dtype, op));
  if (dtype == DType::float64) return visitor(make_extreme<double>(dtype, op));
  if (itemsize(dtype) == 4) return visitor(make_extreme<int32_t>(dtype, op));
  visitor(make_extreme<int64_t>(dtype, op));
}

/// Calls `visitor` with the operator for `sum`, `min` or `max` on a 32- or 64-bit dtype.
template <class Visitor>
void visit_operator(DType dtype, Op op, const Visitor& visitor) {
  if (op != Op::sum) return visit_extreme(dtype, op, visitor);
  if (dtype == DType::float32) return visitor(Add<float>{});
  if (dtype == DType::float64) return visitor(Add<double>{});
  if (itemsize(dtype) == 4) return visitor(Add<uint32_t>{});
  visitor(Add<uint64_t>{});
}

template <class Visitor>
void visit_scan_operator(DType dtype, Op op, bool segmented, const Visitor& visitor) {
  visit_operator(dtype, op, [&]<class Inner>(const Inner& inner) {
    if (segmented) return visitor(Segmented<Inner>{inner});
    visitor(inner);
  });
}

template <class Visitor>
void visit_reduce_operator(DType dtype, Op op, const Visitor& visitor) {
  if (!locates(op)) return visit_operator(dtype, op, visitor);
  visit_extreme(dtype, op, [&]<class T>(const Extreme<T>& extreme) { visitor(Locate<T>{extreme}); });
}

}  // namespace isokern::detail
