#pragma once

#include <optional>

#include "isokern/reduce.hpp"

#pragma GCC visibility push(default)

// Like PartialSum, these may be added in any order and on any machine, and give the same bits for any split.
// Their results are host arrays of no axes, in float64 for integers and in float32 for halves.
namespace isokern {

/// The exact sum, rounded and then divided by the count.
class PartialMean {
 public:
  explicit PartialMean(const Array& part, const std::optional<Device>& device = {}) : sum_(part, device) {}

  /// Throws InvalidArgument unless both have one dtype.
  PartialMean operator+(const PartialMean& other) const { return PartialMean(sum_ + other.sum_); }

  Array result() const;
  int64_t count() const { return sum_.count(); }

  /// That of the PartialSum.
  Array state() const { return sum_.state(); }
  static PartialMean from_state(const Array& state) { return PartialMean(PartialSum::from_state(state)); }

 private:
  explicit PartialMean(PartialSum sum) : sum_(std::move(sum)) {}

  PartialSum sum_;
};

/// The variance from the exact sums of the elements and of their squares, so nothing cancels. It needs
/// float64 on the device.
class PartialVar {
 public:
  explicit PartialVar(const Array& part, const std::optional<Device>& device = {});

  /// Throws InvalidArgument unless both give one dtype.
  PartialVar operator+(const PartialVar& other) const;

  Array result(double ddof = 0) const;
  int64_t count() const { return sum_.count(); }

  /// A host vector of int64 to store or send, and the way back, which throws FormatError for anything else.
  Array state() const;
  static PartialVar from_state(const Array& state);

 private:
  PartialVar(DType dtype, PartialSum sum, PartialSum squares)
      : dtype_(dtype), sum_(std::move(sum)), squares_(std::move(squares)) {}

  DType dtype_;
  PartialSum sum_;
  PartialSum squares_;
};

}  // namespace isokern

#pragma GCC visibility pop
