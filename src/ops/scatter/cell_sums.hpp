#pragma once

#include <vector>

#include "ops/scatter/contributions.hpp"

namespace isokern::detail {

/// The exact sums of some cells, on the host. Every one has digits of 32 bits at the same places, so any two
/// can be added.
struct CellSums {
  static constexpr int kDigitBits = 32;

  ArraySpec result;
  int64_t count = 0;
  scatter::FixedPoint format;
  /// Plane after plane. Every digit of floats is within 2^32 in size.
  std::vector<int64_t> words;

  static CellSums of(const scatter::Contributions& given, const ArraySpec& result);

  /// The real numbers in the result.
  int64_t plane_size() const;
  bool has_floats() const;
  int end() const { return format.lowest + format.digits * format.digit_bits; }

  /// The same sums with at least those planes.
  CellSums widened(int lowest, int end, bool has_specials) const;
  /// Restores the digits' bound after words have been added.
  void carry();
  void add(const CellSums& other);

  Array rounded() const;
};

}  // namespace isokern::detail
