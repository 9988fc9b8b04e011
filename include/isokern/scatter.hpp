#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include "isokern/fuse.hpp"

#pragma GCC visibility push(default)

// Sums by cell. A cell of floats is the exact sum of its values, rounded once, so it depends neither on their
// order nor on any other cell. Results are where the first input on a GPU is, else on the host. A call waits
// for its GPU, to check the indices.
namespace isokern {

struct ScatterOptions {
  /// Of the result, as for sum(): that of the values for floats, and 64 bits for integers.
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  /// It is overwritten, and must not overlap an input.
  std::optional<Array> out{};
};

/// Cell c of `size` is the sum of `values[i]` for each i with `index[i] == c`. The values have the index's
/// axes and then any more, which the result keeps; or they are one number for all. Throws InvalidArgument for
/// the first index that is negative or not below `size`.
Array scatter_add(const Array& index, const Array& values, int64_t size, const ScatterOptions& options = {});

/// Item k is sum() of `values` from item `offsets[k]` to item `offsets[k + 1]`, to the bit.
Array segment_sum(const Array& values, const Array& offsets, const ScatterOptions& options = {});

struct BincountOptions {
  /// With them the result is float64, and else int64.
  std::optional<Array> weights{};
  int64_t minlength = 0;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// How often each integer from 0 up occurs in a vector.
Array bincount(const Array& integers, const BincountOptions& options = {});

struct HistogramOptions {
  /// The number of equal bins, or a vector of their edges that does not fall.
  std::variant<int64_t, Array> bins = int64_t{10};
  /// Of equal bins. Unless given, from the least element to the greatest.
  std::optional<std::pair<double, double>> range{};
  /// Of the input's shape. Their sums take the place of the counts.
  std::optional<Array> weights{};
  /// Divides by each bin's width and by the total, in float64.
  bool density = false;
  std::optional<Device> device{};
  /// For the counts and the edges.
  Arrays out{};
};

struct Histogram {
  Array counts;
  Array edges;
};

/// As NumPy's. A bin holds its lower edge, and the last its upper one too.
Histogram histogram(const Array& input, const HistogramOptions& options = {});

namespace detail {
struct [[gnu::visibility("hidden")]] CellSums;
}

/// scatter_add() of some values, before it is rounded. Parts may be added in any order and on any machine,
/// and give the bits of one call.
class PartialScatter {
 public:
  /// It takes no `out`.
  PartialScatter(const Array& index, const Array& values, int64_t size, const ScatterOptions& options = {});

  /// Throws InvalidArgument unless both have results of one shape and dtype.
  PartialScatter operator+(const PartialScatter& other) const;

  /// On the host.
  Array result() const;
  /// The indices so far.
  int64_t count() const;

  /// A host vector of int64 to store or send, and the way back, which throws FormatError for anything else.
  Array state() const;
  static PartialScatter from_state(const Array& state);

 private:
  friend class PartialHistogram;

  explicit PartialScatter(detail::CellSums sums);

  std::shared_ptr<const detail::CellSums> sums_;
};

/// The same for the counts of histogram(). No part knows the others' elements, so it needs a range or edges.
class PartialHistogram {
 public:
  /// It takes no `density` and no `out`.
  PartialHistogram(const Array& part, const HistogramOptions& options);

  /// Throws InvalidArgument unless both have the same edges.
  PartialHistogram operator+(const PartialHistogram& other) const;

  Array result() const;
  /// As float64.
  Array edges() const { return Array::from(edges_); }
  int64_t count() const { return bins_.count(); }

  Array state() const;
  static PartialHistogram from_state(const Array& state);

 private:
  PartialHistogram(std::vector<double> edges, PartialScatter bins)
      : edges_(std::move(edges)), bins_(std::move(bins)) {}

  std::vector<double> edges_;
  /// With one more, for what lies outside.
  PartialScatter bins_;
};

}  // namespace isokern

#pragma GCC visibility pop
