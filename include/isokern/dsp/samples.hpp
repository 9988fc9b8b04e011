#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <utility>

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

namespace isokern::dsp {

/// An Array that may know that time runs along its first axis, as it does in what read() returns. The
/// operations then work along that axis unless they are given another, and their results know it too.
///
/// Any other array is bare. It is worked on along its last axis, but a matrix that looks like (frames,
/// channels), with at most 16 columns and more rows, needs an `axis`.
class Samples : public Array {
 public:
  Samples() = default;

  /// A bare array.
  template <std::convertible_to<Array> Bare>
    requires(!std::same_as<Bare, Samples>)
  Samples(Bare bare) : Array(static_cast<Array>(std::move(bare))) {}

  /// Convolutions refuse operands whose rates differ.
  Samples(Array array, bool has_time_first, std::optional<double> rate = {})
      : Array(std::move(array)), has_time_first_(has_time_first && rank() > 1), rate_(rate) {}

  bool has_time_first() const { return has_time_first_; }
  /// That of a Signal which was passed whole.
  std::optional<double> rate() const { return rate_; }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): they pass the axis of time on.
  Samples to(const Device& device) const { return {Array::to(device), has_time_first_}; }
  Samples contiguous() const { return {Array::contiguous(), has_time_first_}; }
  Samples slice(int64_t begin, int64_t end) const { return {Array::slice(begin, end), has_time_first_}; }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  bool has_time_first_ = false;
  std::optional<double> rate_;
};

}  // namespace isokern::dsp

#pragma GCC visibility pop
