#pragma once

#include <cstdint>
#include <optional>

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

// An output is made of chains of 256 fused multiply-adds, whose totals are added as sum() would. Its bits
// depend on its own terms alone. Operands are read in place, whatever their strides.
namespace isokern {

struct MatmulOptions {
  /// That of the additions and the result; unless given, NumPy's for the two operands. Integers wrap in it.
  /// Halves are multiplied and added in float32, and rounded once.
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  /// It must not overlap an operand.
  std::optional<Array> out{};
};

/// NumPy's matmul: the matrices are the last two axes, and the other axes broadcast. A vector is a row on the
/// left and a column on the right. The result is where the first operand on a GPU is, else on the host.
Array matmul(const Array& a, const Array& b, const MatmulOptions& options = {});

/// A number for each axis of an image, or one for both.
struct PerAxis {
  PerAxis(int64_t both) : y(both), x(both) {}
  PerAxis(int64_t down, int64_t across) : y(down), x(across) {}

  int64_t y;
  int64_t x;
};

struct Conv2dOptions {
  PerAxis stride = 1;
  /// The zeros on each side.
  PerAxis padding = 0;
  /// In place of `padding`: so many zeros that the images keep their size, with an odd one at the end.
  bool same = false;
  PerAxis dilation = 1;
  int64_t groups = 1;
  /// These three are as for matmul().
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// PyTorch's conv2d, which does not flip its filters. `x` is (images, channels, height, width), or one image,
/// and `w` is (filters, channels / groups, height, width). An output has the bits of matmul() of its
/// flattened filter and patch.
Array conv2d(const Array& x, const Array& w, const Conv2dOptions& options = {});

}  // namespace isokern

#pragma GCC visibility pop
