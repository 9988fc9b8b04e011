#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "ops/dsp/fft/stages.hpp"

namespace isokern::detail::fft_ptx {

inline constexpr int64_t kWarp = 32;

/// What a kernel knows of a Framing. The sizes and distances of rows are left to its launches.
struct Side {
  bool in_pairs;
  bool has_gap;
  bool has_frames;  ///< Several lines to a row.
  bool overruns;    ///< Whether a line may reach outside its row.
  bool is_across;
  bool exchanged;
  bool has_factors;
  uint32_t step;  ///< 0 if that is left to the launch too.
  uint32_t lowest;
  uint32_t end;
  uint32_t window_length;
  uint32_t real_length;

  /// The numbers in a point.
  int64_t parts() const { return in_pairs || has_gap ? 2 : 1; }
  bool has_mirrors() const { return real_length != 0 && real_length % 2 == 0; }
  auto operator<=>(const Side&) const = default;
};

/// All that decides the text of a stage's kernel. The names are those of dialect::Stage.
struct Variant {
  DType dtype;  ///< Complex.
  uint32_t length;
  uint32_t stride;
  uint32_t rest;
  uint32_t columns;
  uint32_t group_lines;
  bool is_interleaved;
  bool is_fused;
  bool has_spectra;  ///< One for each row.
  /// With so few groups, none shares its multiprocessor.
  bool is_sparse;
  /// With too few points to keep a GPU busy, the time is that of one thread.
  bool is_small;
  int64_t most_bytes;  ///< Of shared memory.
  Side input;
  Side output;
  bool has_window_pairs;  ///< Whether a point's two weights are one aligned load.
  // Of SegmentSteps. A group has whole branches.
  dsp::Detrend detrend;
  uint32_t branch;
  bool has_partner;

  /// 2 if each even line is followed by the one with its mirrors.
  int64_t sides() const { return output.has_mirrors() && stride > 1 ? 2 : 1; }
  auto operator<=>(const Variant&) const = default;
};

/// None for what only the general kernels do: screening, clusters, and fusing two of several stages.
std::optional<Variant> variant_of(const StageTables& tables, const StageLaunch& launch);

}  // namespace isokern::detail::fft_ptx
