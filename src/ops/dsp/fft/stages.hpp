#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "isokern/detail/function_ref.hpp"
#include "ops/dsp/fft/routes.hpp"

// How every kind of GPU runs a transform: a launch for each stage of a route.
namespace isokern::detail {

struct StageLaunch {
  enum class Kernel : uint8_t {
    in_shared,
    in_registers,
    whole,      ///< In registers, with a transform to a line. Unless fused, it writes plain rows.
    clustered,  ///< A transform's last two stages at once. `stage` is the one of 256 points with a stride.
  };

  Kernel kernel;
  /// In all transforms. With mirrors or interleaving, some of them do not exist.
  int64_t lines;
  int64_t groups;
  int64_t group_threads;
  int64_t tile_bytes;
  /// Where the table of lines starts within those, in Quads.
  uint32_t line_table;
  dialect::Stage stage;
  dialect::Rounds loads;
  dialect::Rounds stores;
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
  const void* window;
  const void* real_roots;
  /// If given, the kernel goes on to the first stage of the second transform.
  const void* spectrum;
  /// Only the kernels of ptx/ take these.
  SegmentSteps steps;
  /// As at the end of the schedule. CUDA reads them here without a wait for memory.
  dialect::Pass passes[kMostPasses];

  PORTABLE uint32_t turns() const { return spectrum != nullptr ? 2 : 1; }
};

/// Of the last pass of a stage in registers.
constexpr uint32_t last_radix(uint32_t length) { return length > 16 ? last_radix(length / 16) : length; }

/// None if the job takes several launches.
std::optional<StageLaunch> launch_of_segments(const FftJob& job, const SegmentSteps& steps);

/// Returns the scratch memory, which must live until the launches are queued.
std::array<std::shared_ptr<void>, 2> run_stages(const Device& device, const FftJob& job,
                                                FunctionRef<void(const StageLaunch&)> launch);

}  // namespace isokern::detail
