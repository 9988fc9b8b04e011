#pragma once

#include <cstdint>
#include <span>
#include <valarray>
#include <vector>

#include "ops/dsp/fft/ptx/tile.hpp"

namespace isokern::detail::fft_ptx {

/// Points of one line that a thread holds, from `spot` on.
struct HeldPoints {
  Spot spot;
  Guard is_due;
  std::span<Complex> points;
};

/// Detrends the segments of a group, whose threads hold all their points. Their sums go through the memory of
/// the tile, which must be free, and is free again afterwards. The sign of a zero is not kept, since no bin
/// shows it.
class Trends {
 public:
  Trends(Tracer& tracer, const Variant& variant, int threads);

  /// Of shared memory.
  int64_t bytes() const;
  /// A line's points are `apart` from each other.
  void take_out(std::span<const HeldPoints> held, int64_t apart);

 private:
  /// The terms of each line that are left to add, and where they lie.
  struct Level {
    int64_t start;
    int64_t count;
    int64_t block;  ///< The terms that a thread adds.
  };

  struct Sample {
    Real* value;
    size_t holder;
    Index point;
    Index time;
    Guard exists;
  };

  using Numbers = std::valarray<Real>;

  void take_out_of(std::span<const HeldPoints> held, std::span<const Sample> samples);
  Numbers sums(std::span<const HeldPoints> held, std::span<const Sample> samples, const Numbers& terms);
  void add_level(const Level& from, const Level& to);
  Real block_total(const Level& level, const Index& line, const Index& block, const Guard& is_due);
  static Index place(const Level& level, const Index& line, const Index& term);

  Tracer& tracer_;
  const Variant& variant_;
  int threads_;
  /// 2 if a real signal is packed into complex points. A complex signal has a trend in each part.
  int64_t point_samples_;
  int64_t length_;
  std::vector<Level> levels_;
};

}  // namespace isokern::detail::fft_ptx
