#include <fmt/format.h>

#include "backends/jit/batch.hpp"
#include "backends/jit/memory.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/events/tone_map/kernels.hpp"
#include "ops/events/tuning.hpp"

namespace isokern::detail {
namespace {

jit::KernelName kernel(const jit::Batch& batch, const char* function) {
  return {"ops/events/tone_map/tone_map.cl",
          function,
          {{"THREADS", batch.group_threads()}, {"BAND", tuning::tone_map::kJitBandCells}}};
}

void count_on_gpu(const Device& device, const CountHistogram& histogram) {
  jit::Batch batch(device);
  const int64_t limit = batch.context().launch_bytes();
  if (histogram.items * histogram.item_cells * int64_t{sizeof(uint64_t)} > limit) {
    throw Unsupported(
        fmt::format("{} can scale at most {} of counts to bytes; use cpu or cuda for a sensor this large",
                    device.name(), format_bytes(static_cast<double>(limit))));
  }
  const int64_t bands = ceil_div(histogram.item_cells, tuning::tone_map::kJitBandCells);
  batch.add(kernel(batch, "fill_histogram"), histogram.items * bands,
            {{"counts", histogram.counts},
             {"items", histogram.items},
             {"item_cells", histogram.item_cells},
             {"bands", bands},
             {"frequencies", histogram.frequencies},
             {"list", histogram.list}});
  batch.submit();
}

void look_up_on_gpu(const Device& device, const Lookup& lookup) {
  jit::Batch batch(device);
  const int64_t bytes = lookup.items * lookup.channels() * lookup.pixels;
  // The kernel writes whole words, which the output may share with its neighbours.
  const bool fills_words = (reinterpret_cast<uintptr_t>(lookup.output) | bytes) % 4 == 0;
  void* written = fills_words ? lookup.output : batch.scratch(bytes);
  batch.add(kernel(batch, "look_up"), ceil_div(bytes, 4 * batch.group_threads()),
            {{"counts", lookup.codes},
             {"items", lookup.items},
             {"item_cells", lookup.counted_channels * lookup.pixels},
             {"pixels", lookup.pixels},
             {"channels", lookup.channels()},
             {"table", lookup.table},
             {"output", written}});
  batch.submit();
  if (!fills_words) jit::copy_bytes(batch.context(), lookup.output, written, bytes);
}

}  // namespace

ToneMapKernels ToneMapKernels::jit() { return {count_on_gpu, look_up_on_gpu}; }

}  // namespace isokern::detail
