#pragma once

#include <optional>
#include <string_view>

#include "isokern/array.hpp"

namespace isokern::detail {

/// All that a plan knows of an array. An operation's plan checks the arguments and tells its results, and
/// touches no device; its `run` then fills contiguous arrays of that description.
struct ArraySpec {
  Shape shape;
  DType dtype = DType::float32;

  int rank() const { return static_cast<int>(shape.size()); }
};

inline ArraySpec spec_of(const Array& array) { return {array.shape(), array.dtype()}; }

/// Throws InvalidArgument unless a caller's `out` has that shape and dtype, and each element only once.
void expect_fit_output(std::string_view operation, const Array& out, const Shape& shape, DType dtype);

/// Where an operation writes: the caller's `out` once it is checked, or a new array on `home`.
class Output {
 public:
  Output(std::string_view operation, const std::optional<Array>& out, Shape shape, DType dtype,
         const Device& home);
  Output(std::string_view operation, const std::optional<Array>& out, const ArraySpec& result,
         const Device& home)
      : Output(operation, out, result.shape, result.dtype, home) {}

  /// Throws InvalidArgument if the caller's `out` shares memory with `input`.
  void forbid_overlap(const Array& input) const;
  /// The same, unless `out` is `input` itself.
  void expect_in_place_or_apart(const Array& input) const;

  /// A contiguous array for the kernels to fill.
  const Array& target() const { return target_; }

  /// The result, once the target is filled.
  Array finish() &&;

 private:
  std::string_view operation_;
  const std::optional<Array>& out_;
  Array target_;
};

}  // namespace isokern::detail
