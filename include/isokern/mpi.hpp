#pragma once

#include <mpi.h>

#include <numeric>
#include <string>
#include <type_traits>
#include <vector>

#include "isokern/detail/distributed.hpp"
#include "isokern/error.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {

class MpiRanks final : public Ranks {
 public:
  explicit MpiRanks(MPI_Comm comm) : comm_(comm) {
    int is_running = 0;
    int is_between_groups = 0;
    MPI_Initialized(&is_running);
    if (is_running == 0) throw InvalidArgument("call MPI_Init before isokern::mpi");
    if (comm != MPI_COMM_NULL) check(MPI_Comm_test_inter(comm, &is_between_groups));
    if (comm == MPI_COMM_NULL || is_between_groups != 0)
      throw InvalidArgument("comm must be an intracommunicator");
    check(MPI_Comm_rank(comm, &rank_));
    check(MPI_Comm_size(comm, &size_));
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void gather_all(std::span<const std::byte> own, std::span<std::byte> all) const override {
    const auto bytes = static_cast<int>(own.size());
    check(MPI_Allgather(own.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, comm_));
  }

  void exchange(std::span<const std::byte> sent, std::span<const int> sent_bytes,
                std::span<std::byte> received, std::span<const int> received_bytes) const override {
    check(MPI_Alltoallv(sent.data(), sent_bytes.data(), starts_of(sent_bytes).data(), MPI_BYTE,
                        received.data(), received_bytes.data(), starts_of(received_bytes).data(), MPI_BYTE,
                        comm_));
  }

  void combine(std::span<int64_t> numbers, bool maximum) const override {
    check(MPI_Allreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_INT64_T,
                        maximum ? MPI_MAX : MPI_SUM, comm_));
  }

 private:
  static void check(int status) {
    if (status == MPI_SUCCESS) return;
    char text[MPI_MAX_ERROR_STRING];
    int length = 0;
    MPI_Error_string(status, text, &length);
    throw BackendError("MPI failed: " + std::string(text, length));
  }

  static std::vector<int> starts_of(std::span<const int> counts) {
    std::vector<int> starts(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    return starts;
  }

  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace isokern::detail

// Operations on data whose parts lie on the ranks of a communicator, in their order. Every rank makes the
// same call, with its own part, device and out. The bits are those of one call on the whole, for any split.
// On WebGPU that holds as far as the contract does. If a call fails on one rank, all throw its error. Link
// your own MPI.
namespace isokern::mpi {

/// Device(name), where each rank may give another name. If one is missing, all ranks throw.
inline Device device(std::string_view name, MPI_Comm comm) {
  return detail::distributed::device(detail::MpiRanks(comm), name);
}

/// This rank's part of the scan of a vector. `segments` is its part of the heads.
inline Array scan(const Array& part, MPI_Comm comm, const ScanOptions& options = {}) {
  return detail::distributed::scan(detail::MpiRanks(comm), part, options);
}

/// The sum of all parts' elements, on every rank. It takes no axis.
inline Array sum(const Array& part, MPI_Comm comm, const ReduceOptions& options = {}) {
  return detail::distributed::sum(detail::MpiRanks(comm), part, options);
}

/// Likewise their mean and their variance.
inline Array mean(const Array& part, MPI_Comm comm, const StatisticOptions& options = {}) {
  return detail::distributed::mean(detail::MpiRanks(comm), part, options);
}
inline Array var(const Array& part, MPI_Comm comm, const StatisticOptions& options = {}) {
  return detail::distributed::var(detail::MpiRanks(comm), part, options);
}

/// Of all parts' values or elements, on every rank.
inline Array scatter_add(const Array& index, const Array& values, int64_t size, MPI_Comm comm,
                         const ScatterOptions& options = {}) {
  return detail::distributed::scatter_add(detail::MpiRanks(comm), index, values, size, options);
}
inline Histogram histogram(const Array& part, MPI_Comm comm, const HistogramOptions& options = {}) {
  return detail::distributed::histogram(detail::MpiRanks(comm), part, options);
}

/// Of a signal that is split in time; a bare matrix needs its `axis`. Every rank has all the taps, and gets
/// the outputs with the indices of its samples, as far as there are any. The last rank also gets those
/// beyond.
inline dsp::Samples convolve(const dsp::Samples& part, const dsp::Samples& taps, MPI_Comm comm,
                             const dsp::ConvolveOptions& options = {}) {
  return detail::distributed::convolve(detail::MpiRanks(comm), part, taps, options);
}

/// A representation of all parts' events, on every rank: accumulate(events::voxel_grid, part, comm, {.bins =
/// 5}).
template <class Options>
Array accumulate(Array (*representation)(const events::Input&, const Options&), const events::Events& part,
                 MPI_Comm comm, const std::type_identity_t<Options>& options = {}) {
  return detail::distributed::accumulate(
      detail::MpiRanks(comm), [&](const events::Input& input) { return representation(input, options); },
      part);
}

/// Of all parts' rows, on every rank.
inline Array log_likelihood(const copula::Vine& vine, const Array& part, MPI_Comm comm,
                            const copula::VineOptions& options = {}) {
  return detail::distributed::log_likelihood(detail::MpiRanks(comm), vine, part, options);
}

/// This rank's `count` samples, which follow those of the ranks before it.
inline Array sample(const copula::Vine& vine, int64_t count, MPI_Comm comm,
                    const copula::SampleOptions& options = {}) {
  return detail::distributed::sample(detail::MpiRanks(comm), vine, count, options);
}

}  // namespace isokern::mpi

#pragma GCC visibility pop
