#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "isokern/detail/function_ref.hpp"
#include "ops/dsp/fft/kernels.hpp"
#include "ops/dsp/framing.hpp"

// How every kind of GPU runs a transform: as few stages as its shared memory allows.
namespace isokern::detail {

namespace dialect {
#include "ops/dsp/fft/stage_shape.cl"
}

/// The shared memory that a group needs for each of its threads.
inline constexpr int64_t kTileBytesPerThread = 144;

struct StageLimits {
  int64_t group_threads;
  /// What a group may have if that saves a stage, or keeps float64 in registers.
  int64_t large_tile_bytes = 0;
  bool has_clusters = false;
};

struct StageLaunch {
  enum class Kernel : uint8_t {
    in_shared,
    in_registers,
    whole,      ///< In registers, with a transform to a line.
    clustered,  ///< A transform's last two stages at once. `stage` is the one of 256 points with a stride.
  };

  Kernel kernel;
  int64_t groups;
  int64_t group_threads;
  int64_t tile_bytes;
  dialect::Stage stage;
  dialect::Framing input;
  dialect::Framing output;
  double scale;
  void* source;
  const void* source_factors;
  uint32_t* source_marks;
  void* destination;
  const void* destination_factors;
  const void* twiddles;
  const void* schedule;
  /// If given, the kernel goes on to the first stage of the second transform.
  const void* spectrum;

  /// Whether both sides are whole rows of complex numbers, and need no factors or marks.
  bool is_plain() const {
    const uint32_t length = stage.length * stage.stride * stage.rest;
    const auto plain = [&](const dialect::Framing& side) {
      return side.in_pairs == 1 && side.per_row == 1 && side.end == length && side.length >= length &&
             (side.first | side.lowest | side.has_factors | side.mark) == 0;
    };
    return length > 1 && plain(input) && plain(output);
  }
};

/// The one length of stage that is fused where a transform has several.
inline constexpr uint32_t kFusedStage = 256;
/// What a cluster of groups holds.
inline constexpr uint32_t kClusteredPoints = 1 << 16;

/// Of the last pass of a stage in registers.
constexpr uint32_t last_radix(uint32_t length) { return length > 16 ? last_radix(length / 16) : length; }

std::shared_ptr<const FftTables> prepare_stages(const Device& device, int64_t length, DType dtype,
                                                const StageLimits& limits);

/// Returns the scratch memory, which must live until the launches are queued.
std::array<std::shared_ptr<void>, 2> run_stages(const Device& device, const FftJob& job,
                                                FunctionRef<void(const StageLaunch&)> launch);

}  // namespace isokern::detail
