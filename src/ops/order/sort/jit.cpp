#include <algorithm>
#include <bit>
#include <optional>

#include "backends/jit/batch.hpp"
#include "ops/order/sort/kernels.hpp"
#include "ops/order/tuning.hpp"

namespace isokern::detail::order {
namespace {

void sort_by_merging(const Device& device, const SortJob& job) {
  jit::Batch batch(device);
  const int64_t most_keys = batch.context().limits().shared_bytes / std::max(job.bytes, 4);
  const int64_t threads = batch.group_threads(
      std::min<int64_t>(most_keys / tuning::sort::kMergedItemsPerThread, tuning::sort::kMergeThreads));
  const int64_t tile = threads * tuning::sort::kMergedItemsPerThread;
  const int64_t tiles =
      job.length > tile ? job.lines * ceil_div(job.length, tile) : ceil_div(job.lines, tile / job.length);
  const auto add = [&](const char* kernel, int64_t groups, const jit::Arguments& arguments) {
    batch.add({"ops/order/sort/merge.cl",
               kernel,
               {{"THREADS", threads},
                {"PER_THREAD", tuning::sort::kMergedItemsPerThread},
                {"BYTES", job.bytes},
                {"INDEXED", job.indices != nullptr}}},
              groups,
              arguments + jit::Arguments{{"lines", job.lines},
                                         {"line_length", job.length},
                                         {"magnitude", job.rule.magnitude},
                                         {"flip", job.rule.flip},
                                         {"limit", job.rule.limit},
                                         {"beyond", job.rule.beyond}});
  };

  int merges = std::bit_width<uint64_t>((job.length - 1) / tile);
  const std::optional<Stops> stops = merges > 0 ? std::optional(Stops(device, job)) : std::nullopt;
  // What a launch writes, if so many merges follow it.
  const auto stop_before = [&](int later) {
    if (!stops || later == 0) return Stop{job.values, reinterpret_cast<uint32_t*>(job.indices)};
    return later % 2 == 1 ? stops->near : stops->far;
  };
  const auto writing = [&](int later) {
    const Stop to = stop_before(later);
    return jit::Arguments{{"destination", to.elements},
                          {"destination_indices", to.indices},
                          {"writes_elements", to.elements != nullptr},
                          {"is_last", later == 0}};
  };

  add("sort_tiles", tiles, writing(merges) + jit::Arguments{{"source", job.elements}});
  const void* splits = merges > 0 ? batch.scratch(tiles * int64_t{sizeof(uint32_t)}) : nullptr;
  for (int64_t width = tile; merges > 0; width *= 2, --merges) {
    const Stop from = stop_before(merges);
    const jit::Arguments runs{
        {"source", from.elements}, {"source_indices", from.indices}, {"splits", splits}, {"width", width}};
    add("find_splits", ceil_div(tiles, threads), runs);
    add("merge_tiles", tiles, runs + writing(merges - 1));
  }
  batch.submit();
}

}  // namespace

SortKernels SortKernels::jit() { return {sort_by_merging}; }

}  // namespace isokern::detail::order
