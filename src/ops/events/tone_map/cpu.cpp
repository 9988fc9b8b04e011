#include <algorithm>
#include <array>
#include <functional>
#include <mutex>
#include <numeric>

#include "isokern/detail/threads.hpp"
#include "ops/events/tone_map/kernels.hpp"
#include "ops/events/tuning.hpp"

namespace isokern::detail {
namespace {

/// Calls `body(item, first, end)` for parts of each item's `length`.
template <class Body>
void for_each_band(const Device& device, int64_t items, int64_t length, const Body& body) {
  const int64_t bands = ceil_div(length, tuning::tone_map::kCpuBandCells);
  for_each_task(threads_for(device, items * length, 2 * tuning::tone_map::kCpuBandCells), items * bands,
                [&](int64_t task, int) {
                  body(task / bands, task % bands * tuning::tone_map::kCpuBandCells,
                       std::min((task % bands + 1) * tuning::tone_map::kCpuBandCells, length));
                });
}

/// Most of a short window's cells are empty, and are passed over a stretch at a time.
bool is_empty_stretch(const uint64_t* counts) {
  return std::accumulate(counts, counts + tuning::tone_map::kSkippedCells, uint64_t{0}, std::bit_or<>()) == 0;
}

void count_on_cpu(const Device& device, const CountHistogram& histogram) {
  std::mutex mutex;
  for_each_band(device, histogram.items, histogram.item_cells, [&](int64_t item, int64_t first, int64_t end) {
    // Most cells hold the same count, and each increment of one word would wait for the one before.
    std::array<std::array<uint32_t, kSmallCounts>, 8> frequencies{};
    uint64_t* counts = histogram.counts + item * histogram.item_cells;
    for (auto cell = static_cast<uint64_t>(first); cell < static_cast<uint64_t>(end); ++cell) {
      while (cell % tuning::tone_map::kSkippedCells == 0 &&
             cell + tuning::tone_map::kSkippedCells < static_cast<uint64_t>(end) &&
             is_empty_stretch(counts + cell))
        cell += tuning::tone_map::kSkippedCells;
      if (counts[cell] < kSmallCounts) [[likely]] {
        ++frequencies[cell % frequencies.size()][counts[cell]];
        continue;
      }
      const std::scoped_lock lock(mutex);
      const uint32_t place = histogram.frequencies[histogram.items * kSmallCounts]++;
      histogram.list[place] = {counts[cell], static_cast<uint64_t>(item)};
      counts[cell] = kSmallCounts + place;
    }
    const std::scoped_lock lock(mutex);
    for (const auto& part : frequencies) {
      for (uint32_t count = 0; count < kSmallCounts; ++count)
        histogram.frequencies[item * kSmallCounts + count] += part[count];
    }
  });
}

void look_up_on_cpu(const Device& device, const Lookup& lookup) {
  for_each_band(device, lookup.items, lookup.pixels, [&](int64_t item, int64_t first, int64_t end) {
    // The bytes that are written could alias a shared one.
    const Lookup own = lookup;
    const uint64_t* on = own.codes + item * own.counted_channels * own.pixels;
    const uint64_t* off = on + (own.counted_channels - 1) * own.pixels;
    for (int channel = 0; channel < own.channels(); ++channel) {
      std::fill_n(own.output + (item * own.channels() + channel) * own.pixels + first, end - first,
                  own.table[item * kSmallCounts]);
    }
    for (; first < end; first += tuning::tone_map::kSkippedCells) {
      if (first + tuning::tone_map::kSkippedCells <= end && is_empty_stretch(on + first) &&
          is_empty_stretch(off + first))
        continue;
      for (int64_t pixel = first; pixel < std::min(first + tuning::tone_map::kSkippedCells, end); ++pixel)
        own(item, pixel);
    }
  });
}

}  // namespace

ToneMapKernels ToneMapKernels::cpu() { return {count_on_cpu, look_up_on_cpu}; }

}  // namespace isokern::detail
