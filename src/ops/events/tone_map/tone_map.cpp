#include "ops/events/tone_map/tone_map.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "backends/dispatch.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/events/tone_map/kernels.hpp"
#include "ops/events/tone_map/scale.hpp"

namespace isokern::detail {
namespace {

/// An item's non-zero counts, in order.
struct SortedCounts {
  std::span<const uint32_t> frequencies;  ///< Of 1, 2, and so on.
  std::vector<uint64_t> large;

  int64_t size() const { return std::accumulate(frequencies.begin(), frequencies.end(), std::ssize(large)); }

  uint64_t at(int64_t rank) const {
    for (size_t k = 0; k < frequencies.size(); rank -= frequencies[k++]) {
      if (rank < frequencies[k]) return k + 1;
    }
    return large[rank];
  }
};

std::vector<uint8_t> table_for(const ToneMap& tone_map, std::span<const uint32_t> frequencies,
                               std::span<const LargeCount> list) {
  std::vector<SortedCounts> items(frequencies.size() / kSmallCounts);
  for (const LargeCount& entry : list) items[entry.item].large.push_back(entry.count);
  std::vector<double> scales;
  std::vector<uint8_t> table;
  for (SortedCounts& item : items) {
    item.frequencies = frequencies.subspan(table.size() + 1, kSmallCounts - 1);
    std::ranges::sort(item.large);
    scales.push_back(
        percentile_of(item.size(), [&](int64_t rank) { return item.at(rank); }, tone_map.percentile));
    for (uint64_t count = 0; count < kSmallCounts; ++count)
      table.push_back(byte_for(tone_map, count, scales.back()));
  }
  for (const LargeCount& entry : list) table.push_back(byte_for(tone_map, entry.count, scales[entry.item]));
  return table;
}

Array table_from_host(const ToneMap& tone_map, const Array& frequencies, const LargeCount* listed) {
  const std::vector<uint32_t> found = frequencies.to_vector<uint32_t>();
  std::vector<LargeCount> list(found.back());
  if (!list.empty())
    transfer(Device(), list.data(), frequencies.device(), listed,
             std::ssize(list) * int64_t{sizeof(LargeCount)});
  Array table;
  with_standard_floats([&] { table = Array::from(table_for(tone_map, found, list)); });
  return table.to(frequencies.device());
}

}  // namespace

void ToneMap::apply(const Device& device, const Array& counts, int64_t events, const Array& bytes) const {
  const auto kernels = kernels_for<ToneMapKernels>(device);
  const int64_t items = counts.shape()[0];
  const auto counted_channels = static_cast<int>(counts.shape()[1]);
  const Array frequencies = Array::zeros({items * kSmallCounts + 1}, DType::uint32, device);
  const int64_t most_listed = std::min(events / kSmallCounts, counts.size()) + 1;
  const auto listed = scratch<LargeCount>(device, most_listed);
  const CountHistogram histogram{counts.data<uint64_t>(), items, counts.size() / items,
                                 frequencies.data<uint32_t>(), listed.get()};
  kernels.fill_histogram(device, histogram);

  Array table;
  if (kernels.fill_table != nullptr) {
    table = Array::empty({items * kSmallCounts + most_listed}, DType::uint8, device);
    kernels.fill_table(device, *this, histogram, events, table.data<uint8_t>());
  } else {
    table = table_from_host(*this, frequencies, listed.get());
  }
  kernels.look_up(device, {counts.data<uint64_t>(), items, counts.size() / items / counted_channels,
                           counted_channels, is_mask, table.data<uint8_t>(), bytes.data<uint8_t>()});
}

}  // namespace isokern::detail
