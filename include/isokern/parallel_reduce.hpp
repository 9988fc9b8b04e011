#pragma once

#include <tuple>

#include "isokern/deep_copy.hpp"
#include "isokern/detail/loop_reduce.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/parallel_for.hpp"
#include "isokern/reducers.hpp"

#pragma GCC visibility push(default)

namespace isokern {
namespace detail {

/// Writes a total as it is, or with `Finishes` as the reducer finishes it.
template <class R, class Result, bool Finishes>
struct StoreOutcome {
  R reducer;
  Result* result;

  ISOKERN_FUNCTION void operator()(int64_t /*line*/, const typename R::Value& total) const {
    if constexpr (Finishes) {
      *result = finished(reducer, total);
    } else {
      *result = total;
    }
  }
};

/// Throws InvalidArgument unless a result on `home` can be written by a loop on `device`.
void check_result_view(const Device& device, const Device& home, int64_t size);

inline namespace ISOKERN_COMPILER_NAMESPACE {

/// Queues the reduction of at least one point on a GPU.
template <int Rank, class R, class Body, class Sink>
void queue_reduction([[maybe_unused]] const Device& device, [[maybe_unused]] const Points<Rank>& points,
                     [[maybe_unused]] const R& reducer, [[maybe_unused]] const Body& body,
                     [[maybe_unused]] const Sink& sink) {
#ifdef __CUDACC__
  expect_runs_lambdas(device);
  device_reduce(device, points, reducer, portable(body), sink);
#else
  refuse_host_only_body(device);
#endif
}

/// Returns `finish(total)`.
template <class Policy, class R, class Body, class Finish>
auto reduce_and(const Policy& policy, const R& reducer, const Body& body, const Finish& finish) {
  using Value = typename Folding<R>::Value;
  const Device& device = policy.device();
  const auto points = points_of(policy);
  check_captures(device, body);
  Value total = Folding<R>{reducer}.identity();
  if (!device.is_gpu()) {
    total = host_reduce(device, points, reducer, body);
  } else if (points.count > 0) {
    const auto on_gpu = scratch<Value>(device, 1);
    queue_reduction(device, points, reducer, body, StoreOutcome<R, Value, false>{reducer, on_gpu.get()});
    transfer(Device(), &total, device, on_gpu.get(), sizeof(Value));
  }
  decltype(finish(total)) result{};
  with_standard_floats([&] { result = finish(total); });
  return result;
}

}  // namespace ISOKERN_COMPILER_NAMESPACE
}  // namespace detail

inline namespace ISOKERN_COMPILER_NAMESPACE {

/// Calls `body(i..., value)` once for each point of a Range or MDRange, and returns the combination of what
/// the calls add to their values. `value` may already hold a partial result. The order of combination depends
/// on the points alone, so the result has the same bits on the CPU and CUDA. No points give the identity.
template <detail::PointPolicy Policy, class R, class Body>
auto parallel_reduce(const Policy& policy, const R& reducer, const Body& body) {
  return detail::reduce_and(policy, reducer, body,
                            [&](const auto& total) { return detail::finished(reducer, total); });
}

/// Several reductions in one pass. The body takes one value for each, and the results come as a tuple.
template <detail::PointPolicy Policy, class... Reducers, class Body>
auto parallel_reduce(const Policy& policy, const std::tuple<Reducers...>& reducers, const Body& body) {
  const auto several = std::make_from_tuple<detail::Several<Reducers...>>(reducers);
  return detail::reduce_and(policy, several, body, [&](const auto& total) { return several.results(total); });
}

/// Overwrites `result`, which is on the loop's device. On a GPU this is queued, and does not wait.
template <detail::PointPolicy Policy, class R, class Body, class Result, Layout L>
void parallel_reduce(const Policy& policy, const R& reducer, const Body& body,
                     const View<Result, 0, L>& result) {
  const Device& device = policy.device();
  detail::check_result_view(device, result.device(), result.size());
  if (!device.is_gpu() || policy.size() == 0)
    return deep_copy(result, parallel_reduce(policy, reducer, body));
  detail::check_captures(device, body);
  detail::queue_reduction(device, detail::points_of(policy), reducer, body,
                          detail::StoreOutcome<R, Result, true>{reducer, result.data()});
}

/// A bare count is a Range on the default device.
template <class... Arguments>
auto parallel_reduce(int64_t count, const Arguments&... arguments) {
  return parallel_reduce(Range(count), arguments...);
}

}  // namespace ISOKERN_COMPILER_NAMESPACE
}  // namespace isokern

#pragma GCC visibility pop
