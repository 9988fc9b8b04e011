#pragma once

#include <cstdint>
#include <span>
#include <vector>

// The one factorisation of each length. A transform is a decimation in frequency: a pass of radix r over a
// block of m r points transforms the points u, u + m, ..., multiplies output k by exp(-2 pi i uk / (m r)),
// and leaves r blocks of m. The last pass multiplies by nothing. Back ends group and place the passes as
// they like, and that changes no bit.
namespace isokern::detail {

/// Sixteens, then the other radices from the largest down; none if `length` has a prime factor above 11.
/// Length 1 has the radix 1.
std::vector<int> radices_of(int64_t length);

/// The length through which Bluestein's method transforms one that has no radices.
int64_t bluestein_length(int64_t length);

int64_t product_of(std::span<const int> radices);

/// Where points lie while passes work on them in place. Each digit of an index has an odd stride, which
/// spreads the points of a butterfly over the banks of shared memory and the sets of a cache.
class Placement {
 public:
  explicit Placement(std::span<const int> radices);

  /// The room that a line needs.
  int64_t footprint() const { return footprint_; }
  /// Between the points of one butterfly.
  int64_t stride(size_t pass) const { return strides_[pass]; }

  /// The place of each input, and after the passes that of each bin.
  std::vector<uint32_t> inputs() const { return places(true); }
  std::vector<uint32_t> bins() const { return places(false); }

 private:
  std::vector<uint32_t> places(bool last_digit_first) const;

  std::vector<int> radices_;
  std::vector<int64_t> strides_;
  int64_t footprint_ = 1;
};

}  // namespace isokern::detail
