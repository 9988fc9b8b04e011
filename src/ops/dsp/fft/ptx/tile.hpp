#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ops/dsp/fft/ptx/trace.hpp"
#include "ops/dsp/fft/ptx/variant.hpp"

namespace isokern::detail::fft_ptx {

/// Numbers the `count` items of each line. Neighbours are in one line, or in neighbouring lines if `across`.
struct Walk {
  int64_t count;
  bool across;
  int64_t lines = 1;  ///< An item takes its point from so many.
};

struct Spot {
  Index line;
  Index index;
};

/// Passes that a thread does at once, on as many points as the product of their radices.
struct Step {
  std::vector<int> radices;
  int64_t points;
  int64_t left;  ///< The length of the blocks that it leaves in a line.
  Walk walk;
};

/// How a group shares out the work on its lines, and where their points lie in shared memory. The first step
/// cuts a line into parts, and all work in place.
class Tile {
 public:
  explicit Tile(const Variant& variant);

  const std::vector<Step>& steps() const { return steps_; }
  /// For points that come to the tile before the first step, and for those that leave it after the last.
  /// Without these the steps read and write memory.
  const std::optional<Walk>& loads() const { return loads_; }
  const std::optional<Walk>& stores() const { return stores_; }

  /// Whether a first transform hands its bins to the second through the tile, and not within each thread.
  bool turns_in_tile() const { return variant_.is_fused && steps_.size() > 1; }

  int threads() const { return threads_; }
  /// The points that a thread may read before it uses one.
  int64_t held_points() const { return held_points_; }
  /// On a multiprocessor, which leaves each thread the registers that it needs.
  int resident_groups() const;
  int64_t bytes() const;

  int64_t items(const Walk& walk) const { return variant_.group_lines / walk.lines * walk.count; }
  Spot spot_of(const Walk& walk, const Index& item) const;
  Index input_place(const Spot& spot) const;
  Index bin_place(const Spot& spot) const;
  /// Of a point of a step's butterfly.
  Index place(const Step& step, const Spot& spot, int64_t point) const;
  /// Which of the butterflies of its block that is.
  Index in_block(const Step& step, const Spot& spot) const;

 private:
  void choose_edges();
  void choose_threads();
  void choose_padding();
  void pad(int64_t part_padding, int64_t line_padding, bool across);
  double bank_conflicts() const;
  int64_t groups_by_registers(int64_t threads) const;
  int64_t groups_with(int64_t threads) const;
  int64_t stride_of(const Step& step) const;

  Variant variant_;
  std::vector<Step> steps_;
  std::optional<Walk> loads_;
  std::optional<Walk> stores_;
  int threads_ = 0;
  int64_t held_points_ = 0;
  int64_t part_pitch_ = 0;
  int64_t line_pitch_ = 0;
};

}  // namespace isokern::detail::fft_ptx
