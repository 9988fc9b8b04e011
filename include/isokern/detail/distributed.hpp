#pragma once

#include <cstdint>
#include <span>

#include "isokern/copula/vine.hpp"
#include "isokern/dsp/convolve.hpp"
#include "isokern/events/partial_grid.hpp"
#include "isokern/reduce.hpp"
#include "isokern/scatter.hpp"
#include "isokern/statistics.hpp"

#pragma GCC visibility push(default)

// The library links no MPI. These work through the few collectives below, which isokern/mpi.hpp and the
// Python package provide from the caller's own.
namespace isokern::detail {

/// No buffer has 2^31 bytes.
class Ranks {
 public:
  virtual ~Ranks() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// `all` gets each rank's `own`, which are of one size.
  virtual void gather_all(std::span<const std::byte> own, std::span<std::byte> all) const = 0;
  /// Each rank sends so many bytes to each, and they arrive in the order of their senders.
  virtual void exchange(std::span<const std::byte> sent, std::span<const int> sent_bytes,
                        std::span<std::byte> received, std::span<const int> received_bytes) const = 0;
  /// Each number becomes the sum or the maximum of all ranks'.
  virtual void combine(std::span<int64_t> numbers, bool maximum) const = 0;
};

namespace distributed {

Device device(const Ranks& ranks, std::string_view name);
Array scan(const Ranks& ranks, const Array& part, const ScanOptions& options);
Array sum(const Ranks& ranks, const Array& part, const ReduceOptions& options);
Array mean(const Ranks& ranks, const Array& part, const StatisticOptions& options);
Array var(const Ranks& ranks, const Array& part, const StatisticOptions& options);
Array scatter_add(const Ranks& ranks, const Array& index, const Array& values, int64_t size,
                  const ScatterOptions& options);
Histogram histogram(const Ranks& ranks, const Array& part, const HistogramOptions& options);
dsp::Samples convolve(const Ranks& ranks, const dsp::Samples& part, const dsp::Samples& taps,
                      const dsp::ConvolveOptions& options);
Array accumulate(const Ranks& ranks, Render render, const events::Events& part);
Array log_likelihood(const Ranks& ranks, const copula::Vine& vine, const Array& part,
                     const copula::VineOptions& options);
Array sample(const Ranks& ranks, const copula::Vine& vine, int64_t count,
             const copula::SampleOptions& options);

}  // namespace distributed
}  // namespace isokern::detail

#pragma GCC visibility pop
