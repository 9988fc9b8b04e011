#pragma once

#include <cstdint>

// Sines and cosines of our own, since those of C libraries differ in their last bit. The error is under
// one unit in the last place, and quarter turns are exact.
namespace isokern::detail {

struct UnitPoint {
  double cosine;
  double sine;
};

/// At the angle 2 pi part / whole, for 0 <= part and whole < 2^50.
UnitPoint point_at_fraction(int64_t part, int64_t whole);

/// At the angle pi x.
UnitPoint point_at_half_turns(double x);

}  // namespace isokern::detail
