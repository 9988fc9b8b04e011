#include <algorithm>

#include "isokern/detail/threads.hpp"
#include "math/cpu_targets.hpp"
#include "ops/arrays/tiles/workers.hpp"
#include "ops/dsp/fft/cpu_tables.hpp"
#include "ops/dsp/tuning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/dsp/fft/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "ops/dsp/fft/lane_lines-inl.hpp"
#include "ops/dsp/fft/single_lines-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

/// Deals out `count` pieces of work on so many bytes each. `make(memory)` gives a thread what runs them.
template <class Make>
void share_pieces(int threads, int64_t count, int64_t piece_bytes, int64_t scratch_bytes, const Make& make) {
  const int64_t per_task = ceil_div(tuning::fft::kTaskBytes, piece_bytes);
  tiles::share_tasks(threads, ceil_div(count, per_task), [&](WorkQueue& queue) {
    tiles::Buffer memory(tuning::fft::kRecycledBytes);
    auto task = queue.next();
    if (!task) return;
    for (auto lines = make(memory.reserve(scratch_bytes)); task; task = queue.next()) {
      for (int64_t piece = *task * per_task; piece < std::min((*task + 1) * per_task, count); ++piece)
        lines.run(piece);
    }
  });
}

template <class T>
void transform_as(const Device& device, const FftJob& job) {
  if (job.lines == 0) return;
  constexpr int64_t kLanes = Lanes<T>::kCount;
  const auto& tables = static_cast<const CpuTables&>(*job.tables);
  const int64_t line_bytes = tables.length * 2 * sizeof(T) * (job.spectrum != nullptr ? 2 : 1);
  const int threads = threads_for(device, job.lines * line_bytes, tuning::fft::kGrainBytes);
  if (runs_in_lanes(job, kLanes, threads)) {
    const LineVectors vectors(job, kLanes);
    return share_pieces(threads, vectors.count(), kLanes * line_bytes, LaneLines<T>::bytes(job),
                        [&](char* memory) { return LaneLines<T>(job, vectors, memory); });
  }
  const bool shares_lines = tables.length >= 4 * tuning::fft::kGrainPoints && 2 * job.lines <= threads;
  // Strided lines would have threads write to the same cache lines.
  share_pieces(shares_lines || job.to.step > 2 ? 1 : threads, job.lines, line_bytes,
               SingleLines<T>::bytes(tables),
               [&](char* memory) { return SingleLines<T>(job, memory, shares_lines ? threads : 1); });
}

}  // namespace

void transform_lines(const Device& device, const FftJob& job) {
  if (job.tables->dtype == DType::complex64) return transform_as<float>(device, job);
  transform_as<double>(device, job);
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {

HWY_EXPORT(transform_lines);

FftKernels FftKernels::cpu() {
  return {
      [](const Device&) { return TableHome{}; }, prepare_cpu_tables,
      [](const Device& device, const FftJob& job) { HWY_DYNAMIC_DISPATCH(transform_lines)(device, job); }};
}

}  // namespace isokern::detail
#endif
