#pragma once

#include <array>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "isokern/traced.hpp"

#pragma GCC visibility push(default)

namespace isokern {

/// One array, as in `.out = y`, or several, as in `.out = {y, z}`.
struct Arrays : std::vector<Array> {
  using vector::vector;
  Arrays(const Array& one) : vector(1, one) {}
  Arrays(const std::optional<Array>& one) : vector(one ? 1 : 0, one.value_or(Array())) {}
};

struct FuseOptions {
  std::optional<Device> device{};
  /// One for each result, of its shape and dtype. They may be strided and may overlap the inputs.
  Arrays out{};
};

namespace detail {

/// An argument of one call: an array or a number.
struct Argument {
  Argument(const Array& given) : array(&given) {}
  Argument(const Number& given) : number(given) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Argument(T given) : number(Number::weak(given)) {}

  const Array* array = nullptr;
  Number number{};
};

/// The traces of one function, by the dtypes and ranks of its arguments.
class [[gnu::visibility("hidden")]] Traces;
std::shared_ptr<Traces> make_traces();

using Tracer = FunctionRef<TracedList(std::span<const Traced>)>;
std::vector<Array> call_fused(Traces& traces, Tracer trace, std::span<const Argument> arguments,
                              const FuseOptions& options);

/// The element-wise function of that name, alone.
Array call_function(std::string_view function, std::initializer_list<Argument> arguments,
                    const FuseOptions& options);

// An alias would lose its pack when nvcc rewrites it for the host compiler.
template <class>
struct TracedFor {
  using Type = Traced;
};

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

}  // namespace detail

/// What fuse() returns. Copies share what has been traced and compiled, and any thread may call it.
template <class Function>
class Fused {
 public:
  explicit Fused(Function function) : function_(std::move(function)) {}

  /// The same function with a device or outputs: `f.with({.device = "cuda"})(x)`.
  Fused with(FuseOptions options) const {
    Fused other = *this;
    other.options_ = std::move(options);
    return other;
  }

  /// Takes arrays and numbers, and gives an Array, or a std::array of them if the function returns a tuple.
  /// On traced values it becomes part of the function that is being traced.
  template <class... Given>
  auto operator()(const Given&... given) const {
    if constexpr ((std::is_same_v<Given, Traced> || ...)) {
      return function_(Traced(given)...);
    } else {
      using Result = std::invoke_result_t<const Function&, typename detail::TracedFor<Given>::Type...>;
      const auto trace = [&](std::span<const Traced> values) {
        return listed(std::apply(function_, detail::as_array<sizeof...(Given)>(values)));
      };
      const std::array<detail::Argument, sizeof...(Given)> arguments{given...};
      std::vector<Array> results = detail::call_fused(*traces_, trace, arguments, options_);
      if constexpr (detail::TupleLike<Result>) {
        std::array<Array, std::tuple_size_v<Result>> several;
        std::move(results.begin(), results.end(), several.begin());
        return several;
      } else {
        return std::move(results[0]);
      }
    }
  }

 private:
  template <class Result>
  static detail::TracedList listed(const Result& result) {
    if constexpr (detail::TupleLike<Result>) {
      return std::apply([](const auto&... each) { return detail::TracedList{Traced(each)...}; }, result);
    } else {
      return {Traced(result)};
    }
  }

  Function function_;
  std::shared_ptr<detail::Traces> traces_ = detail::make_traces();
  FuseOptions options_;
};

/// Turns a function of Traced values, such as a generic lambda, into one of arrays that runs as one kernel on
/// any device. It is traced once for each set of dtypes and ranks, and what it captures is read then.
///
/// Each operator is rounded once, so the bits are those of one operator at a time. Results are where the
/// first array on a GPU is, else on the host; with no array among the arguments, on the device that the call
/// names.
template <class Function>
Fused<Function> fuse(Function function) {
  return Fused<Function>(std::move(function));
}

/// The int64 numbers from 0 to `count` (excluded), on the device that makes them.
Array arange(int64_t count, const FuseOptions& options = {});

}  // namespace isokern

#pragma GCC visibility pop
