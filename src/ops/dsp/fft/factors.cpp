#include "ops/dsp/fft/factors.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/checked_range.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/dsp/fft.hpp"

namespace isokern::detail {
namespace {

/// The least number from `target` on that is `odd` times a power of two and any of `primes`.
int64_t least_multiple(int64_t target, int64_t odd, std::span<const int> primes) {
  int64_t least = odd * static_cast<int64_t>(std::bit_ceil<uint64_t>(ceil_div(target, odd)));
  for (size_t k = 0; k < primes.size() && odd * primes[k] < least; ++k)
    least = std::min(least, least_multiple(target, odd * primes[k], primes.subspan(k)));
  return least;
}

}  // namespace

std::vector<int> radices_of(int64_t length) {
  if (length == 1) return {1};
  std::vector<int> radices;
  for (const int radix : {16, 11, 8, 7, 5, 4, 3, 2}) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  if (length != 1) radices.clear();
  return radices;
}

int64_t bluestein_length(int64_t length) {
  int64_t least = INT64_MAX;
  for (const int odd : {1, 3, 5, 7}) least = std::min(least, least_multiple(2 * length - 1, odd, {}));
  return least;
}

int64_t product_of(std::span<const int> radices) {
  return std::accumulate(radices.begin(), radices.end(), int64_t{1}, std::multiplies());
}

Placement::Placement(std::span<const int> radices)
    : radices_(radices.begin(), radices.end()), strides_(radices.size()) {
  for (size_t pass = radices.size(); pass-- > 0;) {
    strides_[pass] = footprint_;
    footprint_ *= radices[pass];
    // Padding a block of two would waste a third of the room.
    if (footprint_ != 2) footprint_ |= 1;
  }
}

std::vector<uint32_t> Placement::places(bool last_digit_first) const {
  std::vector<uint32_t> table = {0};
  table.reserve(product_of(radices_));
  for (size_t turn = 0; turn < radices_.size(); ++turn) {
    const size_t pass = last_digit_first ? radices_.size() - 1 - turn : turn;
    const size_t block = table.size();
    for (size_t i = 0; i < block * (radices_[pass] - 1); ++i) table.push_back(table[i] + strides_[pass]);
  }
  return table;
}

}  // namespace isokern::detail

int64_t isokern::dsp::next_fast_len(int64_t target, bool real) {
  constexpr int kOddPrimes[] = {3, 5, 7, 11};
  if (detail::checked_range<int64_t>("next_fast_len", "target", target, 0, int64_t{1} << 58) == 0) return 0;
  return detail::least_multiple(target, 1, std::span(kOddPrimes).first(real ? 2 : 4));
}
