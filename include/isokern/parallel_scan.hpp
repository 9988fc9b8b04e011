#pragma once

#include "isokern/detail/cpu_engine.hpp"
#include "isokern/detail/folding.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/tuning.hpp"
#include "isokern/parallel_for.hpp"
#include "isokern/reducers.hpp"

#ifdef __CUDACC__
#include "isokern/detail/cuda_scan.cuh"
#endif

#pragma GCC visibility push(default)

namespace isokern {
namespace detail {

/// A loop as the one line of a batch.
template <class R, int Rank, class Body>
struct ScannedLine {
  using Value = typename R::Value;

  Folding<R> op;
  Points<Rank> points;
  Body body;
  Value* total;

  ISOKERN_INLINE Value load(int64_t number) const {
    Value element = op.identity();
    call_at(body, points[number], element, false);
    return element;
  }

  ISOKERN_INLINE void store(int64_t number, Value before, const Value& /*after*/) const {
    call_at(body, points[number], before, true);
    if (number == points.count - 1) *total = before;
  }

  ISOKERN_INLINE ScannedLine line(int64_t /*index*/) const { return *this; }
};

/// The CPU's engines copy their line often, and copying a view costs an atomic operation.
template <class Body>
struct BodyReference {
  const Body* body;

  template <class... Arguments>
  ISOKERN_INLINE void operator()(Arguments&&... arguments) const {
    (*body)(static_cast<Arguments&&>(arguments)...);
  }
};

}  // namespace detail

inline namespace ISOKERN_COMPILER_NAMESPACE {

/// Calls `body(i..., value, true)` once for each point of a Range or MDRange, with the combination of all
/// earlier points in `value`. It also calls `body(i..., value, false)` any number of times, so write only in
/// the final call. Either call adds its own point to `value`. Returns the value after the last point.
///
/// The order of combination depends on the points alone, so the bits are the same on the CPU and CUDA.
template <detail::PointPolicy Policy, class R, class Body>
typename R::Value parallel_scan(const Policy& policy, const R& reducer, const Body& body) {
  using Value = typename R::Value;
  const Device& device = policy.device();
  const auto points = detail::points_of(policy);
  constexpr int kRank = std::extent_v<decltype(points.lower.values)>;
  const detail::Folding<R> op{reducer};
  detail::check_captures(device, body);
  Value total = op.identity();
  if (points.count == 0) return total;

  if (!device.is_gpu()) {
    const detail::ScannedLine<R, kRank, detail::BodyReference<Body>> line{op, points, {&body}, &total};
    detail::scan_line(detail::threads_for(device, points.count, detail::tuning::engines::kCpuBlockElements),
                      op, line, points.count);
    return total;
  }
#ifdef __CUDACC__
  detail::expect_runs_lambdas(device);
  const auto on_gpu = detail::scratch<Value>(device, 1);
  detail::cuda_scan(detail::CudaScope(device), op,
                    detail::ScannedLine<R, kRank, detail::PortableBody<Body>>{
                        op, points, detail::portable(body), on_gpu.get()},
                    {1, points.count, 1}, op.identity());
  detail::transfer(Device(), &total, device, on_gpu.get(), sizeof(Value));
  return total;
#else
  detail::refuse_host_only_body(device);
#endif
}

/// A bare count is a Range on the default device.
template <class... Arguments>
auto parallel_scan(int64_t count, const Arguments&... arguments) {
  return parallel_scan(Range(count), arguments...);
}

}  // namespace ISOKERN_COMPILER_NAMESPACE
}  // namespace isokern

#pragma GCC visibility pop
