#pragma once

#include <cstdint>
#include <type_traits>

#include "isokern/body.hpp"
#include "isokern/detail/cpu_tiles.hpp"
#include "isokern/detail/function_ref.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/view_storage.hpp"
#include "isokern/md_range.hpp"
#include "isokern/range.hpp"

#ifdef __CUDACC__
#include "isokern/detail/cuda_tiles.cuh"
#endif

#pragma GCC visibility push(default)

namespace isokern {

namespace detail {

/// Calls `body(begin, end)` for each piece of the range that a thread takes.
void for_each_share(const Range& range, FunctionRef<void(int64_t, int64_t)> body);

/// Throws Unsupported for OpenCL and WebGPU.
void expect_runs_lambdas(const Device& device);

[[noreturn]] void refuse_host_only_body(const Device& device);

/// Throws InvalidArgument if the body holds a view that the device cannot reach.
template <class Body>
void check_captures(const Device& device, const Body& body) {
  if constexpr (std::is_copy_constructible_v<Body> && !std::is_trivially_copyable_v<Body>) {
    CaptureCheck check(device);
    [[maybe_unused]] const Body copy = body;  // NOLINT(performance-unnecessary-copy-initialization)
    check.conclude();
  }
}

template <class Body, int... Axes>
constexpr bool takes_point(std::integer_sequence<int, Axes...> /*axes*/) {
  return std::is_invocable_v<const Body&, std::enable_if_t<(Axes >= 0), int64_t>...>;
}

template <class Body>
void host_for(const Range& range, const Body& body) {
  for_each_share(range, [&body](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) body(i);
  });
}

}  // namespace detail

inline namespace ISOKERN_COMPILER_NAMESPACE {

/// Calls `body(i)` once for each index, in no promised order. On a GPU the work is queued on the
/// current stream; on the CPU it is done on return, and the exception of the lowest index is rethrown.
/// For `cuda`, write the body with ISOKERN_LAMBDA and compile the file with nvcc.
template <class Body>
void parallel_for(const Range& range, const Body& body) {
  detail::check_captures(range.device(), body);
  if (!range.device().is_gpu()) return detail::host_for(range, body);
#ifdef __CUDACC__
  detail::expect_runs_lambdas(range.device());
  if (range.size() > 0)
    detail::cuda_for(detail::CudaScope(range.device()), range.begin(), range.size(), detail::portable(body));
#else
  detail::refuse_host_only_body(range.device());
#endif
}

/// The same with `body(i0, i1, ...)` for each point. If several throw, one exception is rethrown.
template <int Rank, class Body>
void parallel_for(const MDRange<Rank>& range, const Body& body) {
  static_assert(detail::takes_point<Body>(std::make_integer_sequence<int, Rank>()),
                "a body takes one index for each axis of its MDRange");
  detail::check_captures(range.device(), body);
  if (range.size() == 0) return;
  if (!range.device().is_gpu()) return detail::host_for(range, body);
#ifdef __CUDACC__
  detail::expect_runs_lambdas(range.device());
  detail::cuda_for(detail::CudaScope(range.device()), range, detail::portable(body));
#else
  detail::refuse_host_only_body(range.device());
#endif
}

}  // namespace ISOKERN_COMPILER_NAMESPACE
}  // namespace isokern

#pragma GCC visibility pop
