#pragma once

#include <type_traits>

#include "isokern/detail/math/primitives.hpp"
#include "isokern/fuse.hpp"

namespace isokern::detail::math {

/// What a function takes, which settles the dtype that it works in. The operands' common dtype is NumPy's.
enum class Domain : uint8_t {
  reals,       ///< Integers become the smallest float that holds them.
  quotients,   ///< Integers become float64.
  rounding,    ///< Integers are left as they are.
  numbers,     ///< Any dtype stays. Booleans count as 0 and 1, and any other result as true.
  arithmetic,  ///< The same, but booleans become int8.
  integers,    ///< As for arithmetic, and floats are refused.
  bits,        ///< Integers and booleans.
  logic,       ///< Everything becomes boolean.
  test,        ///< Any dtype, and the result is boolean.
  choice,      ///< A condition, and two values of any dtype.
  draws,       ///< Integers become uint64, and the result has the dtype that the template returns.
};

constexpr bool needs_floats(Domain domain) { return domain <= Domain::rounding; }

/// The type in which plain numbers are taken, by the rules of C++.
template <Domain kDomain, class... T>
using Common = std::conditional_t<needs_floats(kDomain) && (std::is_integral_v<T> && ...), double,
                                  decltype((+T() + ...))>;

template <class... T>
concept ArraysAndNumbers =
    (std::is_same_v<T, Array> || ...) && ((std::is_same_v<T, Array> || Plain<T>) && ...);

}  // namespace isokern::detail::math

// The library defines this where it makes its table of functions.
#ifndef ISOKERN_REGISTER_FUNCTION
#define ISOKERN_REGISTER_FUNCTION(name, arity, domain, summary)
#endif

/// Offers the template `detail::math::name` on plain numbers, on traced values, on arrays and in Python.
#define ISOKERN_DEFINE_FUNCTION(name, arity, domain, summary)                \
  ISOKERN_REGISTER_FUNCTION(name, arity, domain, summary)                    \
  template <detail::math::Plain... T>                                        \
    requires(sizeof...(T) == (arity))                                        \
  ISOKERN_INLINE auto name(T... values) {                                    \
    using Common = detail::math::Common<detail::math::Domain::domain, T...>; \
    return detail::math::name(static_cast<Common>(values)...);               \
  }                                                                          \
  ISOKERN_OVERLOADS_OF_##arity(name)

#define ISOKERN_OVERLOADS_OF_1(name)                                             \
  inline Traced name(const detail::Use& x) { return detail::apply(#name, {x}); } \
  inline Array name(const Array& x, const FuseOptions& options = {}) {           \
    return detail::call_function(#name, {x}, options);                           \
  }

#define ISOKERN_OVERLOADS_OF_2(name)                                                                      \
  inline Traced name(const detail::Use& x, const detail::Use& y) { return detail::apply(#name, {x, y}); } \
  template <class X, class Y>                                                                             \
    requires detail::math::ArraysAndNumbers<X, Y>                                                         \
  Array name(const X& x, const Y& y, const FuseOptions& options = {}) {                                   \
    return detail::call_function(#name, {x, y}, options);                                                 \
  }

#define ISOKERN_OVERLOADS_OF_3(name)                                                     \
  inline Traced name(const detail::Use& x, const detail::Use& y, const detail::Use& z) { \
    return detail::apply(#name, {x, y, z});                                              \
  }                                                                                      \
  template <class X, class Y, class Z>                                                   \
    requires detail::math::ArraysAndNumbers<X, Y, Z>                                     \
  Array name(const X& x, const Y& y, const Z& z, const FuseOptions& options = {}) {      \
    return detail::call_function(#name, {x, y, z}, options);                             \
  }
