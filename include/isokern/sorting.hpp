#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "isokern/fuse.hpp"
#include "isokern/reduce.hpp"

#pragma GCC visibility push(default)

// Order and selection, for every dtype and layout. In the order, -0 equals +0 and NaN comes last, in either
// direction. Complex numbers are in NumPy's order. Results are where the first input on a GPU is, else on the
// host. All but quantiles have the same bits on WebGPU too. Indices and counts are int64.
namespace isokern {

struct SortOptions {
  /// None sorts all elements as one vector. A line has fewer than 2^32 elements.
  std::optional<int> axis = -1;
  bool descending = false;
  std::optional<Device> device{};
  /// It may be the input itself, and must not overlap it otherwise.
  std::optional<Array> out{};
};

/// A stable sort: equal elements keep their order, and each keeps its bits.
Array sort(const Array& input, const SortOptions& options = {});

/// The indices along the axis from which sort() takes its elements.
Array argsort(const Array& input, const SortOptions& options = {});

struct TopkOptions {
  int axis = -1;
  bool largest = true;
  std::optional<Device> device{};
  /// For the values and the indices.
  Arrays out{};
};

struct Topk {
  Array values;
  Array indices;
};

/// The first `k` of a descending sort and argsort, or of ascending ones unless `largest`.
Topk topk(const Array& input, int64_t k, const TopkOptions& options = {});

struct QuantileOptions {
  Axes axis{};
  bool keepdims = false;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// NumPy's linear quantile of real numbers, for `q` from 0 to 1. It is NaN if one of them is. Floats keep
/// their dtype, and integers give float64.
Array quantile(const Array& input, double q, const QuantileOptions& options = {});
/// The same for several, whose axes come first in the result. Their dtype counts towards the result's.
Array quantile(const Array& input, const Array& q, const QuantileOptions& options = {});

/// Whether a value goes before or after the elements that equal it.
enum class Side : uint8_t { left, right };

Side parse_side(std::string_view name);

struct SearchOptions {
  Side side = Side::left;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// Where each value would go in an ascending vector. Both are compared in their result_type().
Array searchsorted(const Array& sorted, const Array& values, const SearchOptions& options = {});

// The size of the following results depends on the values, so a call waits for its GPU.

struct CompressOptions {
  /// None takes the elements in C order, and then the mask may also have the input's shape.
  std::optional<int> axis{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The items along the axis at which the vector `mask` is not zero. Those past its end are left out.
Array compress(const Array& mask, const Array& input, const CompressOptions& options = {});

struct NonzeroOptions {
  std::optional<Device> device{};
  Arrays out{};
};

/// For each axis, the indices of the elements that are not zero, in C order.
std::vector<Array> nonzero(const Array& input, const NonzeroOptions& options = {});

struct UniqueOptions {
  bool return_inverse = false;
  bool return_counts = false;
  std::optional<Device> device{};
  /// For the results that are asked for, in the order of Unique.
  Arrays out{};
};

struct Unique {
  Array values;
  /// Of the input's shape: where each element is among the values.
  std::optional<Array> inverse{};
  std::optional<Array> counts{};
};

/// The first of each run of equal elements in the sorted input. All NaNs are one run.
Unique unique(const Array& input, const UniqueOptions& options = {});

}  // namespace isokern

#pragma GCC visibility pop
