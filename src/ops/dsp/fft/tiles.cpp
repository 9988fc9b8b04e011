#include "ops/dsp/fft/tiles.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "isokern/detail/portability.hpp"
#include "ops/dsp/fft/schedule.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

// Estimates for an H100, in trips through memory. They choose between layouts, and change no bit.

}  // namespace

int64_t tile_room(int64_t threads, const StageLimits& limits) {
  constexpr int64_t kReserved = 1024;
  return std::max(
      limits.group_threads * kTileBytesPerThread,
      limits.most_bytes * threads / limits.most_threads - kReserved - limits.group_threads * kLineTableBytes);
}

// Memory moves sectors of 32 bytes.
double access_cost(int64_t bytes) {
  if (bytes >= 64) return bytes >= 128 ? 1 : tuning::fft::kCostOfTwoSectors;
  return bytes >= 32 ? tuning::fft::kCostOfOneSector
                     : tuning::fft::kPartSectorBytes / static_cast<double>(bytes);
}

Tiling tiling_for(const TileNeed& need, const StageLimits& limits) {
  Tiling best;
  for (int64_t threads = limits.group_threads; threads <= limits.most_threads; threads *= 2) {
    const int64_t wide = need.sides * (need.across_bytes > 0 ? ceil_div(64, need.across_bytes) : 1);
    int64_t lines = std::min(
        {need.lanes > 0 ? threads / need.lanes : std::max(kThreadPoints * threads / need.length, wide),
         tile_room(threads, limits) / (need.footprint * need.point_bytes), limits.group_threads});
    // Runs then start where sectors do.
    if (need.across_bytes > 0) lines = lines >= 8 ? lines / 8 * 8 : std::bit_floor<uint64_t>(lines);
    if (lines < need.sides) continue;
    double cost = need.across_bytes > 0 ? access_cost(lines / need.sides * need.across_bytes) : 1;
    if (threads > limits.group_threads)
      cost *= threads < limits.most_threads ? tuning::fft::kCostOfTwoGroups : tuning::fft::kCostOfOneGroup;
    if (best.threads == 0 || cost < best.cost) best = {threads, lines, cost};
  }
  return best;
}

Tiling quickest_tiling(const TileNeed& need, int64_t lines, const StageLimits& limits) {
  Tiling tiling = tiling_for(need, limits);
  if (limits.most_threads == limits.group_threads || 2 * lines >= tuning::fft::kBusyGroups * tiling.lines)
    return tiling;
  const int64_t wide =
      need.across_bytes > 0 && need.length <= tuning::fft::kLongestWidePoints ? 4 : need.sides;
  tiling.lines =
      std::min(tiling.lines,
               std::max<int64_t>(std::bit_ceil<uint64_t>(ceil_div(lines, tuning::fft::kBusyGroups)), wide));
  const auto threads_with = [&](int64_t points) {
    return static_cast<int64_t>(std::bit_ceil<uint64_t>(ceil_div(tiling.lines * need.length, points)));
  };
  // All groups should run at once.
  const int64_t room = limits.most_threads / (2 * lines > tuning::fft::kBusyGroups * tiling.lines ? 2 : 1);
  tiling.threads = std::clamp(std::max(std::min(threads_with(tuning::fft::kFewPointsPerThread), room),
                                       std::max(threads_with(kThreadPoints), tiling.lines * need.lanes)),
                              limits.group_threads, limits.most_threads);
  return tiling;
}

int64_t line_pitch(const TileNeed& need, const Tiling& tiling, const StageLimits& limits) {
  // Threads that run across a few lines take this many points of each, and all should have their own banks.
  const int64_t run = std::max<int64_t>(kBankBytes / need.point_bytes / tiling.lines, 1);
  if (need.across_bytes == 0) return need.footprint;
  const int64_t pitch = (ceil_div(need.footprint, run) | 1) * run;
  return tiling.lines * pitch * need.point_bytes <= tile_room(tiling.threads, limits) ? pitch
                                                                                      : need.footprint;
}

Tiling register_tiling(int64_t length, int64_t point_bytes, bool whole, bool is_fused,
                       const StageLimits& limits) {
  if (length < kThreadPoints || !std::has_single_bit<uint64_t>(length)) return {};
  const int64_t threads = std::max(limits.group_threads, length / kThreadPoints);
  const int64_t lines = threads * kThreadPoints / length;
  if (!whole)
    return point_bytes == 8 && lines >= 4 ? Tiling{threads, lines, access_cost(8 * lines)} : Tiling{};
  const bool fits = length >= limits.group_threads &&
                    threads <= (is_fused ? limits.group_threads : limits.most_threads) &&
                    threads * kTileBytesPerThread * point_bytes / 8 <= tile_room(limits.most_threads, limits);
  return fits ? Tiling{threads, lines, 1} : Tiling{};
}

double cost_in_shared(const TileNeed& need, int64_t passes, const StageLimits& limits) {
  const Tiling tiling = tiling_for(need, limits);
  if (tiling.threads == 0) return HUGE_VAL;
  return tiling.cost * std::max(1.0, tuning::fft::kCostOfEnds +
                                         tuning::fft::kCostOfPass * static_cast<double>(passes)) +
         (need.length < tuning::fft::kShortestBusyPoints ? tuning::fft::kCostOfStubs
                                                         : tuning::fft::kCostOfTables);
}

}  // namespace isokern::detail
