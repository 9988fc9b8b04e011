#pragma once

#include <tuple>
#include <type_traits>

#include "isokern/detail/points.hpp"
#include "isokern/detail/tree.hpp"

#pragma GCC visibility push(default)

// A user's reducers and loop body, in the form that the engines of tree.hpp ask for.
namespace isokern::detail {

template <class R>
concept Reducer = requires(const R reducer, typename R::Value value) {
  reducer.init(value);
  reducer.join(value, value);
};

template <class R>
inline constexpr bool kTakesAnyOrder = requires { requires R::kAnyOrder; };

template <class R>
inline constexpr bool kCommutes = kTakesAnyOrder<R> || requires { requires R::kCommutative; };

template <class R>
ISOKERN_INLINE auto finished(const R& reducer, const typename R::Value& total) {
  if constexpr (requires { reducer.final(total); }) {
    return reducer.final(total);
  } else {
    return total;
  }
}

template <class R>
struct Folding {
  static_assert(Reducer<R>, "a reducer needs Value, init(value) and join(earlier, later); see reducers.hpp");
  using Value = typename R::Value;
  static_assert(std::is_trivially_copyable_v<Value>, "a reducer's Value must be trivially copyable");
  // The engines keep a Value for each level of the tree on the stack.
  static_assert(sizeof(Value) <= 16 << 10, "a reducer's Value has at most 16 KiB; use atomics on a view");
  static constexpr bool kNested = Nested<R>;

  R reducer;

  ISOKERN_INLINE Value identity() const {
    Value value{};
    reducer.init(value);
    return value;
  }
  ISOKERN_INLINE Value operator()(Value earlier, const Value& later) const {
    reducer.join(earlier, later);
    return earlier;
  }
};

/// Several reducers as one, whose Value is a list of theirs.
template <class... Reducers>
struct Several {
  struct Value {};
  static constexpr bool kAnyOrder = true;
  static constexpr bool kCommutative = true;

  ISOKERN_INLINE void init(Value& /*value*/) const {}
  ISOKERN_INLINE void join(Value& /*earlier*/, const Value& /*later*/) const {}
  std::tuple<> results(const Value& /*total*/) const { return {}; }

  template <class Use, class... Earlier>
  ISOKERN_INLINE static void unpack(Value& /*value*/, const Use& use, Earlier&... earlier) {
    use(earlier...);
  }
};

template <class First, class... Rest>
struct Several<First, Rest...> {
  static_assert(std::is_destructible_v<Folding<First>>, "it checks the reducer");

  struct Value {
    typename First::Value first;
    typename Several<Rest...>::Value rest;
  };
  static constexpr bool kAnyOrder = kTakesAnyOrder<First> && Several<Rest...>::kAnyOrder;
  static constexpr bool kCommutative = kCommutes<First> && Several<Rest...>::kCommutative;

  Several(const First& head, const Rest&... tail) : first(head), rest{tail...} {}

  First first;
  Several<Rest...> rest;

  ISOKERN_INLINE void init(Value& value) const {
    first.init(value.first);
    rest.init(value.rest);
  }
  ISOKERN_INLINE void join(Value& earlier, const Value& later) const {
    first.join(earlier.first, later.first);
    rest.join(earlier.rest, later.rest);
  }
  auto results(const Value& total) const {
    return std::tuple_cat(std::tuple(finished(first, total.first)), rest.results(total.rest));
  }

  template <class Use, class... Earlier>
  ISOKERN_INLINE static void unpack(Value& value, const Use& use, Earlier&... earlier) {
    Several<Rest...>::unpack(value.rest, use, earlier..., value.first);
  }
};

template <class R>
inline constexpr bool kIsSeveral = false;
template <class... Reducers>
inline constexpr bool kIsSeveral<Several<Reducers...>> = true;

/// Calls `use` with the value, or with each value of several reducers.
template <class R, class Use>
ISOKERN_INLINE void with_values(typename R::Value& value, const Use& use) {
  if constexpr (kIsSeveral<R>) {
    R::unpack(value, use);
  } else {
    use(value);
  }
}

template <class R, class Body, int Rank>
ISOKERN_INLINE void contribute(const Body& body, const Indices<Rank>& point, typename R::Value& value) {
  with_values<R>(value, [&](auto&... values) { call_at(body, point, values...); });
}

}  // namespace isokern::detail

#pragma GCC visibility pop
