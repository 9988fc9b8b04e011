#pragma once

#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "isokern/detail/distributed.hpp"

namespace isokern::python {

/// Calls mpi4py with no Python code in between, where a signal's handler could raise on one rank alone.
class PythonRanks final : public detail::Ranks {
 public:
  explicit PythonRanks(nb::object comm)
      : comm_(std::move(comm)),
        mpi_(nb::module_::import_("mpi4py.MPI")),
        rank_(nb::cast<int>(comm_.attr("rank"))),
        size_(nb::cast<int>(comm_.attr("size"))) {}

  bool has_begun() const { return has_begun_; }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void gather_all(std::span<const std::byte> own, std::span<std::byte> all) const override {
    const nb::gil_scoped_acquire gil;
    has_begun_ = true;
    comm_.attr("Allgather")(nb::make_tuple(view_of(own), mpi_.attr("BYTE")),
                            nb::make_tuple(view_of(all), mpi_.attr("BYTE")));
  }

  void exchange(std::span<const std::byte> sent, std::span<const int> sent_bytes,
                std::span<std::byte> received, std::span<const int> received_bytes) const override {
    const nb::gil_scoped_acquire gil;
    const auto message = [&](std::span<const std::byte> bytes, std::span<const int> counts) {
      return nb::make_tuple(view_of(bytes), std::vector(counts.begin(), counts.end()), mpi_.attr("BYTE"));
    };
    comm_.attr("Alltoallv")(message(sent, sent_bytes), message(received, received_bytes));
  }

  void combine(std::span<int64_t> numbers, bool maximum) const override {
    const nb::gil_scoped_acquire gil;
    comm_.attr("Allreduce")(mpi_.attr("IN_PLACE"),
                            nb::make_tuple(view_of(std::as_bytes(numbers)), mpi_.attr("INT64_T")),
                            mpi_.attr(maximum ? "MAX" : "SUM"));
  }

 private:
  static nb::object view_of(std::span<const std::byte> bytes) {
    // PyBUF_WRITE, which the stable interface names from Python 3.11 on.
    constexpr int kWritableView = 0x200;
    static char nothing = 0;
    char* first = bytes.empty() ? &nothing : const_cast<char*>(reinterpret_cast<const char*>(bytes.data()));
    return nb::steal(PyMemoryView_FromMemory(first, std::ssize(bytes), kWritableView));
  }

  nb::object comm_;
  nb::object mpi_;
  int rank_;
  int size_;
  mutable bool has_begun_ = false;
};

}  // namespace isokern::python
