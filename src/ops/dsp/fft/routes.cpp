#include "ops/dsp/fft/routes.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/dsp/fft/factors.hpp"
#include "ops/dsp/fft/plan.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

/// A pass that leaves blocks of m has (radix - 1) m, so the next pass's start where its block is m long.
Array twiddles_of(std::span<const int> radices, DType dtype) {
  const int64_t length = product_of(radices);
  return conjugate_points(length, dtype, [&](int64_t index) {
    int64_t block = length;
    for (const int radix : radices) {
      const int64_t left = block / radix;
      if (const int64_t at = index - (length - block); at < block - left)
        return point_at_fraction((at / left + 1) * (at % left), block);
      block = left;
    }
    return UnitPoint{};
  });
}

/// With the product of each two that a thread does at once.
std::vector<int> merged_radices(std::span<const int> radices, const StageLimits& limits) {
  std::vector<int> merged(radices.begin(), radices.end());
  for (int64_t pass = std::ssize(merged) - 2; pass >= 0 && limits.merges_passes; --pass) {
    if (merged[pass] * merged[pass + 1] > kThreadPoints) continue;
    merged[pass] *= merged[pass + 1];
    merged.erase(merged.begin() + pass + 1);
    --pass;
  }
  return merged;
}

/// Finds the cheapest routes. Those that share a stage share its tables.
class Router {
 public:
  Router(const Device& device, StageTables& tables)
      : device_(device), tables_(tables), radices_(radices_of(tables.length)) {}

  std::span<const int> radices() const { return radices_; }

  Route cheapest(bool interleaved, bool has_mirrors) {
    const size_t passes = radices_.size();
    // One launch is best for few rows, and lets a convolution stay on the chip.
    if (!interleaved && tables_.length <= kThreadPoints * tables_.limits.most_threads &&
        std::isfinite(cost_of(0, passes, false, false)))
      return {stage(0, passes)};
    std::vector<double> least(passes, HUGE_VAL);  // Of the passes from each on.
    least.push_back(0);
    std::vector<size_t> ends(passes, passes);
    for (size_t first = passes; first-- > 0;) {
      for (size_t end = first + 1; end <= passes; ++end) {
        const double cost = cost_of(first, end, interleaved, has_mirrors) + least[end];
        if (cost >= least[first]) continue;
        least[first] = cost;
        ends[first] = end;
      }
    }
    Route route;
    for (size_t first = 0; first < passes; first = ends[first]) route.push_back(stage(first, ends[first]));
    return route;
  }

  PreparedStage stage(size_t first, size_t end) {
    const auto [entry, is_new] = stages_.try_emplace({first, end});
    if (!is_new) return entry->second;
    const std::vector<int> merged = merged_radices(radices().subspan(first, end - first), tables_.limits);
    dialect::Stage shape = shape_in_tile(merged, itemsize(tables_.dtype));
    shape.stride = product_of(radices().first(first));
    shape.rest = product_of(radices().subspan(end));
    shape.twiddles = tables_.length - shape.length * shape.rest;
    const std::vector<dialect::Pass> passes = passes_of(merged, shape);
    entry->second = {shape, passes, Array::from(schedule_of(passes, shape)).to(device_)};
    tables_.bytes += entry->second.schedule.size_bytes();
    return entry->second;
  }

 private:
  double cost_of(size_t first, size_t end, bool interleaved, bool has_mirrors) const {
    const std::vector<int> merged = merged_radices(radices().subspan(first, end - first), tables_.limits);
    const int64_t length = product_of(merged);
    const int64_t bytes = itemsize(tables_.dtype);
    const bool is_whole = length == tables_.length;
    const int64_t sides = has_mirrors && !is_whole && end == radices_.size() ? 2 : 1;
    // A first stage writes along its lines, in the runs that its last pass leaves.
    const double fixed =
        tuning::fft::kCostOfStage +
        (first > 0 || is_whole || interleaved ? 0 : access_cost(length / merged.back() * bytes) - 1);
    if (!is_whole && !interleaved && sides == 1) {
      const Tiling tiling = register_tiling(length, bytes, false, false, tables_.limits);
      if (tiling.threads > 0) return fixed + tiling.cost;
    }
    if (std::ssize(merged) > kMostPasses ||
        length * bytes > tile_room(tables_.limits.most_threads, tables_.limits))
      return HUGE_VAL;
    const TileNeed need{length, shape_in_tile(merged, bytes).footprint, bytes,
                        is_whole && !interleaved ? 0 : bytes, sides};
    return fixed + cost_in_shared(need, std::ssize(merged), tables_.limits);
  }

  Device device_;
  StageTables& tables_;
  std::vector<int> radices_;
  std::map<std::pair<size_t, size_t>, PreparedStage> stages_;
};

}  // namespace

std::shared_ptr<const FftTables> prepare_stages(const Device& device, int64_t length, DType dtype,
                                                const StageLimits& limits) {
  auto tables = std::make_shared<StageTables>();
  tables->length = length;
  tables->dtype = dtype;
  tables->limits = limits;
  Router router(device, *tables);
  tables->twiddles = twiddles_of(router.radices(), dtype).to(device);
  tables->bytes = tables->twiddles.size_bytes();
  for (const bool interleaved : {false, true}) {
    for (const bool has_mirrors : {false, true})
      tables->routes[interleaved][has_mirrors] = router.cheapest(interleaved, has_mirrors);
  }
  if (limits.has_clusters && dtype == DType::complex64 &&
      (length == kClusteredPoints || length == 16 * kClusteredPoints)) {
    // The stages are of 256, 256 and perhaps 16 points, and the second takes on the other of the last two.
    if (length > kClusteredPoints) tables->clustered.push_back(router.stage(0, 2));
    tables->clustered.emplace_back(router.stage(2, 4)).is_clustered = true;
  }
  return tables;
}

}  // namespace isokern::detail
