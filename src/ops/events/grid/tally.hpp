#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "isokern/detail/memory.hpp"
#include "ops/events/grid/kernels.hpp"

namespace isokern::detail {

/// One CPU thread's exact sums, in cells of type `Int`. What a hot pixel loses when its cell wraps is
/// kept on the side. A channel is cleared when it is first needed: a thread's share of a sorted stream
/// touches few.
template <class Int>
class Tally {
 public:
  explicit Tally(const Binning& binning)
      : binning_(binning),
        cells_(std::static_pointer_cast<Int>(scratch_bytes(Device(), bytes(binning)))),
        is_open_(binning.channels + kSpareChannels) {}

  static int64_t bytes(const Binning& binning) {
    return (binning.channels + kSpareChannels) * binning.pixels() * int64_t{sizeof(Int)};
  }

  /// The cells, ready for events in this range of accepted times.
  Int* open(const TimeRange& times) {
    const auto bin = [&](int64_t t) {
      return binning_.counts ? 0 : binning_.place(binning_.offset_of(t)).bin;
    };
    for (int channel = bin(times.first), last = bin(times.last) + 1; channel <= last; ++channel)
      open_channel(channel);
    return cells_.get();
  }

  ISOKERN_INLINE void add(Int* cell, Int amount) {
    if (__builtin_add_overflow(*cell, amount, cell)) [[unlikely]] {
      note_wrap(cell, amount);
    }
  }

  void add_one_by_one(const EventColumns events) {
    const Binning binning = binning_;
    Survey seen = survey;
    for (int64_t row = 0; row < events.count; ++row) {
      const Event event{events.t[row], events.x[row], events.y[row], events.p[row]};
      if (!event.admit(binning, events.first_index + row, seen)) continue;
      Int* pixel = cells_.get() + int64_t{event.y} * binning.width + event.x;
      share_out(binning, binning.offset_of(event.t), event.p != 0, [&](int channel, int64_t amount) {
        open_channel(channel);
        add(pixel + channel * binning.pixels(), static_cast<Int>(amount));
      });
    }
    survey = seen;
  }

  /// The cell, or null if its channel got no events.
  const Int* find(int64_t cell) const {
    return is_open_[cell / binning_.pixels()] != 0 ? cells_.get() + cell : nullptr;
  }

  /// The whole sums of the cells that wrapped in any of the tallies.
  static std::map<int64_t, int64_t> wrapped_sums(const std::vector<std::unique_ptr<Tally>>& tallies) {
    std::map<int64_t, int64_t> sums;
    for (const auto& tally : tallies) {
      for (const auto& [cell, wraps] : tally->wraps_) sums[cell] += wraps * (int64_t{1} << 32);
    }
    for (auto& [cell, sum] : sums) {
      for (const auto& tally : tallies) sum += tally->find(cell) != nullptr ? *tally->find(cell) : 0;
    }
    return sums;
  }

  Survey survey;

 private:
  /// Shares past the last bin land here, so that the inner loop needs no test.
  static constexpr int kSpareChannels = 2;

  void open_channel(int channel) {
    if (is_open_[channel] != 0) return;
    is_open_[channel] = 1;
    std::fill_n(cells_.get() + channel * binning_.pixels(), binning_.pixels(), 0);
  }

  // An input that could wrap 64 bits is refused before its grid is read.
  __attribute__((noinline)) void note_wrap(const Int* cell, Int amount) {
    const int64_t index = cell - cells_.get();
    if (index < binning_.channels * binning_.pixels()) wraps_[index] += amount > 0 ? 1 : -1;
  }

  Binning binning_;
  std::shared_ptr<Int> cells_;
  std::vector<uint8_t> is_open_;
  std::map<int64_t, int64_t> wraps_;
};

}  // namespace isokern::detail
