#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "isokern/array.hpp"
#include "ops/dsp/fft/kernels.hpp"
#include "ops/dsp/fft/schedule.hpp"
#include "ops/dsp/fft/tiles.hpp"

// How every kind of GPU cuts a transform's passes into stages.
namespace isokern::detail {

/// The one length of stage that is fused where a transform has several.
inline constexpr uint32_t kFusedStage = 256;
/// No stage has more. A power of 3 that is not merged comes closest.
inline constexpr int64_t kMostPasses = 8;
/// What a cluster of groups holds.
inline constexpr uint32_t kClusteredPoints = 1 << 16;

struct PreparedStage {
  dialect::Stage shape;
  std::vector<dialect::Pass> passes;
  Array schedule;
  /// It then takes on the other of a transform's last two stages.
  bool is_clustered = false;
};

using Route = std::vector<PreparedStage>;

struct StageTables final : FftTables {
  StageLimits limits{};
  Array twiddles;
  /// By whether the transforms are interleaved in memory, and whether the last stage needs mirrors.
  Route routes[2][2];
  /// For complex rows, if this length can use clusters.
  Route clustered;
};

std::shared_ptr<const FftTables> prepare_stages(const Device& device, int64_t length, DType dtype,
                                                const StageLimits& limits);

}  // namespace isokern::detail
