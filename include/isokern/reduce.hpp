#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "isokern/array.hpp"
#include "isokern/scan.hpp"

#pragma GCC visibility push(default)

namespace isokern {

/// One axis, as in `.axis = 0`, or several, as in `.axis = {0, 2}`. Unless given, all of them.
class Axes {
 public:
  Axes() = default;
  Axes(std::nullopt_t /*all*/) {}
  Axes(int axis) : numbers_(Shape{axis}) {}
  Axes(std::optional<int> axis) : Axes(axis ? Axes(*axis) : Axes()) {}
  Axes(std::initializer_list<int> axes) : numbers_(Shape(axes.begin(), axes.end())) {}
  /// An empty list reduces no axis.
  explicit Axes(const Shape& axes) : numbers_(axes) {}

  /// As they were given; none for all.
  const std::optional<Shape>& numbers() const { return numbers_; }

 private:
  std::optional<Shape> numbers_;
};

struct ReduceOptions {
  /// The axes that are removed. Their elements are taken in C order, however they lie in memory, and an index
  /// counts them so.
  Axes axis{};
  /// For sums: the real-number sum, rounded once to nearest even. For integers, one that does not fit throws
  /// InvalidArgument.
  bool exact = false;
  /// For sums, as in ScanOptions.
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  /// Of the result's shape and dtype; it must not overlap the input.
  std::optional<Array> out{};
  /// Leaves the reduced axes in the result, with one element each.
  bool keepdims = false;
};

/// Reduces any dtype, though complex numbers have no extremes. The result is where the input is, and has the
/// same bits on the CPU, CUDA and OpenCL. Extremes keep the dtype, and indices are int64. The sum of nothing
/// is 0, and the product 1; any other reduction of nothing throws InvalidArgument.
///
/// Unless `exact`, n floats are added in a binary tree fixed by the index, to within about
/// ceil(log2 n) u sum|x|, with u = 2^-24 or 2^-53.
Array reduce(const Array& input, Op op, const ReduceOptions& options = {});

inline Array sum(const Array& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::sum, options);
}
inline Array prod(const Array& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::prod, options);
}
inline Array min(const Array& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::min, options);
}
inline Array max(const Array& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::max, options);
}
inline Array argmin(const Array& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::argmin, options);
}
inline Array argmax(const Array& input, const ReduceOptions& options = {}) {
  return reduce(input, Op::argmax, options);
}

struct RunningReduceOptions {
  Op op = Op::sum;
  bool exact = false;
  std::optional<DType> dtype{};
  std::optional<Device> device{};
};

/// Reduces elements that arrive in chunks. However they are cut, and on whichever devices the chunks
/// are, the result is that of one reduce(), bit for bit. A copy goes on independently.
class RunningReduce {
 public:
  explicit RunningReduce(const RunningReduceOptions& options = {});

  /// Takes the chunk's elements in C order; its dtype is that of the earlier ones.
  void add(const Array& chunk);

  /// The result so far, as a host array of no axes. It needs one chunk, for the dtype.
  Array result() const;

  /// The elements so far.
  int64_t count() const { return count_; }

 private:
  friend struct detail::RunningAccess;

  RunningReduceOptions options_;
  std::optional<DType> dtype_;
  int64_t count_ = 0;
  detail::RunningState state_;
};

/// The exact sum of some elements, before it is rounded. Parts may be added in any order and on any machine,
/// and give the bits of one sum(..., {.exact = true}).
class PartialSum {
 public:
  explicit PartialSum(const Array& part, const std::optional<Device>& device = {});

  /// Throws InvalidArgument unless both have one dtype.
  PartialSum operator+(const PartialSum& other) const;

  /// A host array of no axes. Integers give 64 bits, and throw InvalidArgument if their sum does not fit.
  Array result() const;
  int64_t count() const;

  /// A host vector of int64 to store or send, and the way back, which throws FormatError for anything else.
  Array state() const;
  static PartialSum from_state(const Array& state);

 private:
  friend class PartialMean;

  PartialSum() = default;
  /// As result(), but integers of any size give float64.
  Array as_float() const;

  std::vector<int64_t> words_;
};

}  // namespace isokern

#pragma GCC visibility pop
