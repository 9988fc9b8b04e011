#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "isokern/detail/function_ref.hpp"
#include "isokern/detail/number.hpp"
#include "isokern/reduce.hpp"

#pragma GCC visibility push(default)

namespace isokern {

class Traced;

namespace detail {

class [[gnu::visibility("hidden")]] Trace;

/// An operand, and the line of the caller's source that uses it, for messages.
struct Use {
  Use(const Traced& value, const char* in = __builtin_FILE(), int at = __builtin_LINE());
  Use(const Array& captured, const char* in = __builtin_FILE(), int at = __builtin_LINE());
  Use(const Number& constant, const char* in, int at);
  template <class T>
    requires std::is_arithmetic_v<T>
  Use(T constant, const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : Use(Number::weak(constant), in, at) {}

  int32_t node;
  const char* file;
  int line;
};

/// The element-wise function of that name.
Traced apply(std::string_view function, std::initializer_list<Use> operands);

using TracedList = std::vector<Traced>;
using LoopTest = FunctionRef<Traced(std::span<const Traced>)>;
using LoopBody = FunctionRef<TracedList(std::span<const Traced>)>;

TracedList trace_loop(LoopTest test, LoopBody body, std::span<const Traced> initial);
/// The body gets the counter before the carried values.
TracedList trace_counted_loop(const Use& lower, const Use& upper, LoopBody body,
                              std::span<const Traced> initial);

}  // namespace detail

/// What stands for an array or a number while a function is traced; see fuse(). It has a dtype and a rank but
/// no elements, so it cannot decide an `if`: use where(), fori_loop() and while_loop().
///
/// Operators broadcast and choose dtypes as NumPy's do. So `/` gives floats and `%` has the divisor's sign.
class Traced {
 public:
  Traced() = default;
  /// A constant.
  template <class T>
    requires std::is_arithmetic_v<T>
  Traced(T number) : Traced(detail::Use(number)) {}
  /// An array that every call reads anew.
  explicit Traced(const Array& captured) : Traced(detail::Use(captured)) {}
  explicit Traced(const detail::Use& use);

  DType dtype() const;
  int rank() const;
  /// Sizes are traced too, since they may differ from call to call.
  Traced size() const;
  Traced extent(int axis) const;

  /// Integers wrap. A float is cut towards zero and kept within the integer's range, and NaN becomes 0.
  Traced astype(DType dtype) const;
  /// The same bits as another dtype of this size.
  Traced bit_cast(DType dtype) const;

  /// Elements of a vector. A negative index counts from the end; one out of range makes the call throw
  /// InvalidArgument.
  Traced operator[](const detail::Use& index) const { return at({index}); }
  /// The same with an index for each axis. The indices broadcast.
  Traced at(std::initializer_list<detail::Use> indices) const;
  /// The same, but indices are kept within range, so that a call on a GPU need not wait to check them.
  Traced at_clamped(std::initializer_list<detail::Use> indices) const;

  // As Array's, though bounds may be negative or out of range, as in Python.
  Traced slice(const detail::Use& begin, const detail::Use& end, int axis = 0, int64_t step = 1) const;
  Traced transpose(const Shape& axes) const;
  Traced reshape(std::initializer_list<detail::Use> shape) const;
  /// With a new axis of one element at that place.
  Traced expand_dims(int axis) const;

#define ISOKERN_OPERATOR(symbol, function)                                    \
  friend Traced operator symbol(const detail::Use& a, const detail::Use& b) { \
    return detail::apply(function, {a, b});                                   \
  }
#define ISOKERN_ASSIGNING_OPERATOR(symbol, function) \
  ISOKERN_OPERATOR(symbol, function)                 \
  Traced& operator symbol## = (const detail::Use& b) { return *this = detail::apply(function, {*this, b}); }
// These must match better than C++'s own, which would take operator bool.
#define ISOKERN_LOGICAL_OPERATOR(symbol, function)                                                   \
  friend Traced operator symbol(const Traced& a, const detail::Use& b) {                             \
    return detail::apply(function, {{a, b.file, b.line}, b});                                        \
  }                                                                                                  \
  friend Traced operator symbol(const Traced& a, bool b) { return detail::apply(function, {a, b}); } \
  friend Traced operator symbol(bool a, const Traced& b) { return detail::apply(function, {a, b}); }

  ISOKERN_ASSIGNING_OPERATOR(+, "add")
  ISOKERN_ASSIGNING_OPERATOR(-, "subtract")
  ISOKERN_ASSIGNING_OPERATOR(*, "multiply")
  ISOKERN_ASSIGNING_OPERATOR(/, "divide")
  ISOKERN_ASSIGNING_OPERATOR(%, "remainder")
  ISOKERN_ASSIGNING_OPERATOR(&, "bitwise_and")
  ISOKERN_ASSIGNING_OPERATOR(|, "bitwise_or")
  ISOKERN_ASSIGNING_OPERATOR(^, "bitwise_xor")
  ISOKERN_ASSIGNING_OPERATOR(<<, "left_shift")
  ISOKERN_ASSIGNING_OPERATOR(>>, "right_shift")
  ISOKERN_LOGICAL_OPERATOR(&&, "logical_and")
  ISOKERN_LOGICAL_OPERATOR(||, "logical_or")
  ISOKERN_OPERATOR(<, "less")
  ISOKERN_OPERATOR(<=, "less_equal")
  ISOKERN_OPERATOR(>, "greater")
  ISOKERN_OPERATOR(>=, "greater_equal")
  ISOKERN_OPERATOR(==, "equal")
  ISOKERN_OPERATOR(!=, "not_equal")

#undef ISOKERN_LOGICAL_OPERATOR
#undef ISOKERN_ASSIGNING_OPERATOR
#undef ISOKERN_OPERATOR

  friend Traced operator-(const detail::Use& a) { return detail::apply("negative", {a}); }
  friend Traced operator~(const detail::Use& a) { return detail::apply("invert", {a}); }
  friend Traced operator!(const Traced& a) { return detail::apply("logical_not", {a}); }

  template <class Never = void>
  explicit operator bool() const {
    static_assert(!std::is_void_v<Never>, "a traced value cannot decide an if or a loop; use isokern::where");
    return false;
  }

 private:
  friend class detail::Trace;

  uint64_t trace_ = 0;
  int32_t node_ = 0;
};

/// The int64 numbers from 0 to `count` (excluded), which take no memory.
Traced arange(const Traced& count);

// The bits of these are those of the same call on the stored array. They take no `device`, `out` or
// `segments`.
Traced reduce(const Traced& input, Op op, const ReduceOptions& options = {});
Traced scan(const Traced& input, const ScanOptions& options = {});

inline Traced sum(const Traced& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::sum, options);
}
inline Traced prod(const Traced& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::prod, options);
}
inline Traced min(const Traced& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::min, options);
}
inline Traced max(const Traced& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::max, options);
}
inline Traced argmin(const Traced& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::argmin, options);
}
inline Traced argmax(const Traced& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::argmax, options);
}

namespace detail {

template <size_t N>
std::array<Traced, N> as_array(std::span<const Traced> values) {
  std::array<Traced, N> array;
  std::copy_n(values.begin(), N, array.begin());
  return array;
}

template <size_t N>
TracedList as_list(const std::array<Traced, N>& values) {
  return {values.begin(), values.end()};
}

}  // namespace detail

/// Replaces the values by `body(values)` while `test(values)` holds. Each element stops by its own test.
template <class Test, class Body, size_t N>
std::array<Traced, N> while_loop(const Test& test, const Body& body, const std::array<Traced, N>& initial) {
  return detail::as_array<N>(detail::trace_loop(
      [&](auto values) -> Traced { return test(detail::as_array<N>(values)); },
      [&](auto values) { return detail::as_list<N>(body(detail::as_array<N>(values))); }, initial));
}

template <class Test, class Body>
Traced while_loop(const Test& test, const Body& body, const Traced& initial) {
  return while_loop([&](auto value) { return test(value[0]); },
                    [&](auto value) { return std::array<Traced, 1>{body(value[0])}; },
                    std::array{initial})[0];
}

/// Replaces the values by `body(i, values)` for each i from `lower` to `upper` (excluded).
template <class Body, size_t N>
std::array<Traced, N> fori_loop(const detail::Use& lower, const detail::Use& upper, const Body& body,
                                const std::array<Traced, N>& initial) {
  const auto turn = [&](std::span<const Traced> values) {
    return detail::as_list<N>(body(values[0], detail::as_array<N>(values.subspan(1))));
  };
  return detail::as_array<N>(detail::trace_counted_loop(lower, upper, turn, initial));
}

template <class Body>
Traced fori_loop(const detail::Use& lower, const detail::Use& upper, const Body& body,
                 const Traced& initial) {
  const auto turn = [&](const Traced& i, auto value) { return std::array<Traced, 1>{body(i, value[0])}; };
  return fori_loop(lower, upper, turn, std::array{initial})[0];
}

}  // namespace isokern

#pragma GCC visibility pop
