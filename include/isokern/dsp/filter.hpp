#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "isokern/dsp/convolve.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {
struct [[gnu::visibility("hidden")]] FilterPlan;
}

namespace isokern::dsp {

struct FilterOptions {
  Method method = Method::automatic;
  /// The most samples that the output may wait for. Long filters are then cut into partitions of this
  /// length. Without it, the blocks are those of the best throughput.
  std::optional<int64_t> latency{};
  /// By default that of time, as Samples says of the taps and the first chunk.
  std::optional<int> axis{};
  /// By default that of the first chunk.
  std::optional<Device> device{};
};

/// A causal FIR filter for a signal that arrives in chunks. Its outputs, joined, are the full convolution,
/// and their bits do not depend on how the input was cut. Use it from one thread at a time.
class Filter {
 public:
  /// Copies the taps: a vector, or one for each channel as in convolve().
  explicit Filter(const Samples& taps, const FilterOptions& options = {});
  ~Filter();
  Filter(Filter&&) noexcept;
  Filter& operator=(Filter&&) noexcept;

  /// The outputs that the chunk completes, where the chunk is. It may have any length along the axis; its
  /// dtype and its other extents must be those of the first chunk.
  Samples process(const Samples& chunk, const std::optional<Array>& out = {});

  /// The outputs that were held back and the tail. The filter is then ready for a new signal.
  Samples flush(const std::optional<Array>& out = {});

  /// Forgets the signal so far.
  void reset();

  /// These two may change with the first chunk, if its dtype is wider than the taps'.
  Method method() const;
  /// Outputs come in multiples of this many samples.
  int64_t block() const;

 private:
  friend struct detail::FilterPlan;
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

}  // namespace isokern::dsp

#pragma GCC visibility pop
