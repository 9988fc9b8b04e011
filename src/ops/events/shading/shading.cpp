#include "ops/events/shading/shading.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "backends/dispatch.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/events/shading/kernels.hpp"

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

  /// NumPy's linear rule.
  double percentile(double percent) const {
    const int64_t last = size() - 1;
    if (last < 0) return 1;
    const double position = percent / 100 * static_cast<double>(last);
    const auto rank = static_cast<int64_t>(position);
    const double fraction = position - static_cast<double>(rank);
    const auto below = static_cast<double>(at(rank));
    const double gap = static_cast<double>(at(std::min(rank + 1, last))) - below;
    return fraction < 0.5 ? below + gap * fraction : (below + gap) - gap * (1 - fraction);
  }
};

/// `full` is the count at which the scale ends.
uint8_t byte_for(const Shading& shading, uint64_t count, double full) {
  if (!shading.is_mask) {
    const auto largest = static_cast<uint64_t>(full);
    return static_cast<uint8_t>((count * 255 + largest / 2) / largest);
  }
  const float level =
      std::min(static_cast<float>(count), static_cast<float>(full)) / static_cast<float>(full);
  return static_cast<uint8_t>((shading.white ? 1 - level : level) * 255);
}

std::vector<uint8_t> table_for(const Shading& shading, std::span<const uint32_t> frequencies,
                               std::span<const LargeCount> list) {
  std::vector<SortedCounts> items(frequencies.size() / kSmallCounts);
  for (const LargeCount& entry : list) items[entry.item].large.push_back(entry.count);
  std::vector<double> scales;
  std::vector<uint8_t> table;
  for (SortedCounts& item : items) {
    item.frequencies = frequencies.subspan(table.size() + 1, kSmallCounts - 1);
    std::ranges::sort(item.large);
    scales.push_back(item.percentile(shading.percentile));
    for (uint64_t count = 0; count < kSmallCounts; ++count)
      table.push_back(byte_for(shading, count, scales.back()));
  }
  for (const LargeCount& entry : list) table.push_back(byte_for(shading, entry.count, scales[entry.item]));
  return table;
}

}  // namespace

void Shading::apply(const Device& device, const Array& counts, int64_t events, const Array& bytes) const {
  const auto kernels = kernels_for<ShadingKernels>(device);
  const int64_t items = counts.shape()[0];
  const auto counted_channels = static_cast<int>(counts.shape()[1]);
  const Array frequencies = Array::zeros({items * kSmallCounts + 1}, DType::uint32, device);
  const auto listed = scratch<LargeCount>(device, std::min(events / kSmallCounts, counts.size()) + 1);
  kernels.take_census(device, {counts.data<uint64_t>(), items, counts.size() / items,
                               frequencies.data<uint32_t>(), listed.get()});

  const std::vector<uint32_t> found = frequencies.to_vector<uint32_t>();
  std::vector<LargeCount> list(found.back());
  if (!list.empty())
    transfer(Device(), list.data(), counts.device(), listed.get(),
             std::ssize(list) * int64_t{sizeof(LargeCount)});
  Array table;
  with_standard_floats([&] { table = Array::from(table_for(*this, found, list)); });
  table = table.to(device);
  kernels.look_up(device, {counts.data<uint64_t>(), items, counts.size() / items / counted_channels,
                           counted_channels, is_mask, table.data<uint8_t>(), bytes.data<uint8_t>()});
}

}  // namespace isokern::detail
