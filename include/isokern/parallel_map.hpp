#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "isokern/detail/memory.hpp"
#include "isokern/parallel_for.hpp"

#pragma GCC visibility push(default)

namespace isokern {

/// A value or an error, usable in GPU code. Both types must be default-constructible.
template <class T, class E>
struct Result {
  bool ok = false;
  T value{};
  E error{};

  ISOKERN_FUNCTION static Result success(T value) { return {true, static_cast<T&&>(value), E{}}; }
  ISOKERN_FUNCTION static Result failure(E error) { return {false, T{}, static_cast<E&&>(error)}; }
};

/// An error and the index that gave it.
template <class E>
struct Failure {
  int64_t index = 0;
  E error{};
};

namespace detail {

/// The number of results; throws OutOfMemory if the host cannot hold them.
int64_t map_size(const Range& range, int64_t result_bytes);

[[noreturn]] void refuse_result_type(const Device& device);

template <class T, class Body>
struct StoreResult {
  T* results;
  int64_t begin;
  Body body;

  ISOKERN_FUNCTION void operator()(int64_t i) const { results[i - begin] = body(i); }
};

template <class T, class E>
Result<std::vector<T>, Failure<E>> first_failure_or_values(std::vector<Result<T, E>> results, int64_t index) {
  std::vector<T> values;
  values.reserve(results.size());
  for (Result<T, E>& result : results) {
    if (!result.ok) return {false, {}, {index, std::move(result.error)}};
    values.push_back(std::move(result.value));
    ++index;
  }
  return {true, std::move(values), {}};
}

}  // namespace detail

inline namespace ISOKERN_COMPILER_NAMESPACE {

/// The results of `body(i)` in the order of the indices, on the host. They must be
/// default-constructible, and on a GPU trivially copyable. If bodies throw, the exception of the
/// lowest index reaches the caller.
template <class Body>
auto parallel_map(const Range& range, const Body& body) {
  using T = std::decay_t<std::invoke_result_t<const Body&, int64_t>>;
  const Device& device = range.device();
  const int64_t count = detail::map_size(range, sizeof(T));
  // Threads cannot write neighbouring elements of a std::vector<bool>.
  std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> results(count);
  using Stored = typename decltype(results)::value_type;

  if (!device.is_gpu()) {
    detail::check_captures(device, body);
    detail::host_for(range, [&](int64_t i) { results[i - range.begin()] = body(i); });
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    const auto staged = detail::scratch<Stored>(device, count);
    parallel_for(range, detail::StoreResult<Stored, detail::PortableBody<Body>>{staged.get(), range.begin(),
                                                                                detail::portable(body)});
    detail::transfer(Device(), results.data(), device, staged.get(), count * int64_t{sizeof(Stored)});
  } else {
    detail::refuse_result_type(device);
  }
  if constexpr (std::is_same_v<T, bool>) {
    return std::vector<bool>(results.begin(), results.end());
  } else {
    return results;
  }
}

/// For a body that returns Result<T, E>: all values in order, or the failure of the lowest index.
template <class Body>
auto try_parallel_map(const Range& range, const Body& body) {
  return detail::first_failure_or_values(parallel_map(range, body), range.begin());
}

}  // namespace ISOKERN_COMPILER_NAMESPACE
}  // namespace isokern

#pragma GCC visibility pop
