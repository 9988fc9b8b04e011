#include "ops/events/grid/portable.hpp"

#include <algorithm>

#include "backends/dispatch.hpp"
#include "core/dtypes.hpp"
#include "isokern/parallel_map.hpp"
#include "isokern/reduce.hpp"
#include "ops/elementwise.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kSamples = 128;

/// The first times, times spread over the whole, and the last times: cameras jitter a little.
struct SampleTime {
  const int64_t* times;
  int64_t count;

  ISOKERN_FUNCTION int64_t operator()(int64_t sample) const {
    const int64_t k = sample % kSamples;
    if (sample / kSamples == 1) return times[(count - 1) * k / (kSamples - 1)];
    return times[sample < kSamples ? k % count : count - 1 - k % count];
  }
};

struct Unchanged {
  ISOKERN_FUNCTION uint64_t operator()(uint64_t count) const { return count; }
};

struct ScaleToByte {
  const uint64_t* largest;

  ISOKERN_FUNCTION uint64_t operator()(uint64_t count) const {
    return count == 0 ? 0 : (count * 255 + *largest / 2) / *largest;
  }
};

}  // namespace

TimeRange guess_range(const Array& times, const Device& host) {
  if (times.size() == 0) return {};
  const bool on_gpu = times.device().is_gpu();
  const std::vector<int64_t> samples =
      parallel_map(Range(on_gpu ? times.device() : Device("serial"), 3 * kSamples),
                   SampleTime{times.data<int64_t>(), times.size()});
  if (std::is_sorted(samples.begin() + kSamples, samples.end() - kSamples)) {
    const auto [first, last] = std::minmax_element(samples.begin(), samples.end());
    return {*first, *last};
  }
  const Device& there = on_gpu ? times.device() : host;
  return kernels_for<GridKernels>(there).range(there, times.data<int64_t>(), times.size());
}

void convert_counts(const Array& output, const Array& counts) {
  visit_dtype(output.dtype(),
              [&](auto to) { map_elements<decltype(to), uint64_t>(output, counts, Unchanged{}); });
}

void normalize_counts(const Array& output, const Array& counts, const Device& device) {
  const Array largest = isokern::max(counts, {.device = device});
  map_elements<uint8_t, uint64_t>(output, counts, ScaleToByte{largest.data<uint64_t>()});
}

}  // namespace isokern::detail
