#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "isokern/detail/exact_sum.hpp"
#include "isokern/detail/portability.hpp"

#pragma GCC visibility push(default)

// A reducer tells parallel_reduce and parallel_scan how to combine. Your own has:
//
//   using Value = ...;                                    trivially copyable, and at most 16 KiB
//   void init(Value& value) const;                        a true identity: it is applied many times
//   void join(Value& earlier, const Value& later) const;  associative; it need not commute
//   Result final(const Value& total) const;               optional: what a reduction returns
//   static constexpr bool kCommutative = true;            optional: allows a faster fixed order
//   static constexpr bool kAnyOrder = true;               optional: no order or grouping changes a bit
//   static constexpr bool kNested = true;                 optional: scans group as Sum's do, and never fall
//
// Mark the functions ISOKERN_FUNCTION for CUDA.
namespace isokern {
namespace detail {

/// Signed integers wrap.
template <class T>
using Modular = typename std::conditional_t<
    std::is_integral_v<T>,
    std::make_unsigned<std::common_type_t<std::conditional_t<std::is_integral_v<T>, T, int>, int>>,
    std::type_identity<T>>::type;

/// The side that wins a minimum, or with `Greatest` a maximum.
template <class T, bool Greatest>
struct Winning {
  using Limits = std::numeric_limits<T>;
  static_assert(Limits::is_specialized, "a minimum or maximum starts from std::numeric_limits of its type");
  static constexpr T kLoser = Greatest ? (Limits::has_infinity ? -Limits::infinity() : Limits::lowest())
                                       : (Limits::has_infinity ? Limits::infinity() : Limits::max());

  /// NaN wins, and a tie keeps the earlier.
  ISOKERN_INLINE static bool replaces(T earlier, T later) {
    const bool is_number = earlier == earlier;  // NOLINT(misc-redundant-expression)
    return is_number && !(Greatest ? earlier >= later : earlier <= later);
  }
};

template <class T, bool Greatest>
struct ExtremeReducer {
  using Value = T;
  static constexpr bool kAnyOrder = std::is_integral_v<T>;

  ISOKERN_INLINE void init(T& value) const { value = Winning<T, Greatest>::kLoser; }
  ISOKERN_INLINE void join(T& earlier, const T& later) const {
    earlier = Winning<T, Greatest>::replaces(earlier, later) ? later : earlier;
  }
};

}  // namespace detail

template <class T>
struct Sum {
  using Value = T;
  static constexpr bool kCommutative = true;
  static constexpr bool kAnyOrder = std::is_integral_v<T>;
  static constexpr bool kNested = !kAnyOrder;

  ISOKERN_INLINE void init(T& value) const { value = T{}; }
  ISOKERN_INLINE void join(T& earlier, const T& later) const {
    earlier =
        static_cast<T>(static_cast<detail::Modular<T>>(earlier) + static_cast<detail::Modular<T>>(later));
  }
};

template <class T>
struct Product {
  using Value = T;
  static constexpr bool kCommutative = true;
  static constexpr bool kAnyOrder = std::is_integral_v<T>;

  ISOKERN_INLINE void init(T& value) const { value = T{1}; }
  ISOKERN_INLINE void join(T& earlier, const T& later) const {
    earlier =
        static_cast<T>(static_cast<detail::Modular<T>>(earlier) * static_cast<detail::Modular<T>>(later));
  }
};

/// Joining follows NumPy: NaN wins, and of equal values the first. Of nothing they give infinity, or the
/// integer type's limit.
template <class T>
struct Min : detail::ExtremeReducer<T, false> {};
template <class T>
struct Max : detail::ExtremeReducer<T, true> {};

/// A value and where it was found.
template <class T>
struct Located {
  static constexpr int64_t kNowhere = INT64_MIN;

  T value;
  int64_t index;
};

namespace detail {

template <class T, bool Greatest>
struct LocatingReducer {
  using Value = Located<T>;

  ISOKERN_INLINE void init(Value& value) const { value = {Winning<T, Greatest>::kLoser, Value::kNowhere}; }
  ISOKERN_INLINE void join(Value& earlier, const Value& later) const {
    if (earlier.index == Value::kNowhere || Winning<T, Greatest>::replaces(earlier.value, later.value))
      earlier = later;
  }
};

}  // namespace detail

/// In the body, write `reducer.join(best, {value, index})`.
template <class T>
struct MinLoc : detail::LocatingReducer<T, false> {};
template <class T>
struct MaxLoc : detail::LocatingReducer<T, true> {};

template <class T>
struct MinMax {
  struct Value {
    T min;
    T max;
  };
  static constexpr bool kAnyOrder = std::is_integral_v<T>;

  ISOKERN_INLINE void init(Value& value) const {
    Min<T>().init(value.min);
    Max<T>().init(value.max);
  }
  ISOKERN_INLINE void join(Value& earlier, const Value& later) const {
    Min<T>().join(earlier.min, later.min);
    Max<T>().join(earlier.max, later.max);
  }
};

struct LogicalAnd {
  using Value = bool;
  static constexpr bool kAnyOrder = true;

  ISOKERN_INLINE void init(bool& value) const { value = true; }
  ISOKERN_INLINE void join(bool& earlier, const bool& later) const { earlier = earlier && later; }
};

struct LogicalOr {
  using Value = bool;
  static constexpr bool kAnyOrder = true;

  ISOKERN_INLINE void init(bool& value) const { value = false; }
  ISOKERN_INLINE void join(bool& earlier, const bool& later) const { earlier = earlier || later; }
};

template <class T>
struct BitAnd {
  using Value = T;
  static constexpr bool kAnyOrder = true;

  ISOKERN_INLINE void init(T& value) const { value = static_cast<T>(~T{0}); }
  ISOKERN_INLINE void join(T& earlier, const T& later) const { earlier &= later; }
};

template <class T>
struct BitOr {
  using Value = T;
  static constexpr bool kAnyOrder = true;

  ISOKERN_INLINE void init(T& value) const { value = T{0}; }
  ISOKERN_INLINE void join(T& earlier, const T& later) const { earlier |= later; }
};

/// The correctly rounded sum of floats. The body takes an `ExactSum<T>::Value&` and adds to it with `+=`.
template <class T>
struct ExactSum {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "ExactSum adds float or double");
  static constexpr bool kAnyOrder = true;

  class Value {
   public:
    ISOKERN_INLINE Value& operator+=(T term) {
      sum_.add(term);
      if (++terms_ % (1U << 29) == 0) sum_.carry();
      return *this;
    }
    ISOKERN_FUNCTION T rounded() const { return sum_.rounded(); }

   private:
    friend struct ExactSum;

    detail::ExactSum<T> sum_;
    uint32_t terms_;
  };

  ISOKERN_INLINE void init(Value& value) const { value = {}; }
  ISOKERN_FUNCTION void join(Value& earlier, const Value& later) const { earlier.sum_.merge(later.sum_); }
  ISOKERN_FUNCTION T final(const Value& total) const { return total.rounded(); }
};

}  // namespace isokern

#pragma GCC visibility pop
