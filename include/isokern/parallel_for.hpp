#pragma once

#include <cstdint>

#include "isokern/detail/function_ref.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/range.hpp"

#ifdef __CUDACC__
#include "isokern/detail/cuda_launch.cuh"
#endif

namespace isokern {

namespace detail {

/// Calls `body(begin, end)` once for each thread's contiguous share of the range.
void for_each_share(const Range& range, FunctionRef<void(int64_t, int64_t)> body);

/// Throws Unsupported for OpenCL and WebGPU.
void expect_runs_lambdas(const Device& device);

[[noreturn]] void refuse_host_only_body(const Device& device);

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
  if (!range.device().is_gpu()) return detail::host_for(range, body);
#ifdef __CUDACC__
  detail::expect_runs_lambdas(range.device());
  if (range.size() > 0)
    detail::cuda_for(detail::CudaScope(range.device()), range.begin(), range.size(), body);
#else
  detail::refuse_host_only_body(range.device());
#endif
}

}  // namespace ISOKERN_COMPILER_NAMESPACE
}  // namespace isokern
