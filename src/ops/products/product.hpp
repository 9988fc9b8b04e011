#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "isokern/array.hpp"

namespace isokern::detail {

/// The terms in a chain of fused multiply-adds. It decides bits, and never changes.
inline constexpr int64_t kChainLength = 256;

/// Along one axis of an image, tap t of output p meets the pixel p stride + t dilation - padding.
struct Slide {
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;

  /// From the first output's first tap to the last one's last.
  int64_t reach(int64_t outputs, int64_t taps) const {
    return (outputs - 1) * stride + (taps - 1) * dilation + 1;
  }
};

/// Down, then across.
using Slides = std::array<Slide, 2>;

/// A batch of convolutions. A product of matrices is one too: each column of `b` is an image of one pixel.
/// Along an axis of the batch, `a` or `b` may have one item for all.
struct Product {
  /// The axes that follow the batch's.
  static constexpr int kOwnAxes = 4;

  Array a;    ///< (batch..., rows, channels, taps down, taps across)
  Array b;    ///< (batch..., images, channels, height, width)
  Array out;  ///< (batch..., images, rows, height, width)
  Slides slides{};

  int batch_rank() const { return out.rank() - kOwnAxes; }
  int64_t rows() const { return a.shape()[batch_rank()]; }
  int64_t columns() const { return b.shape()[batch_rank()] * pixels_of(out); }
  int64_t terms() const { return a.shape()[batch_rank() + 1] * pixels_of(a); }

  static int64_t pixels_of(const Array& array) { return array.shape().end()[-2] * array.shape().back(); }
};

/// The dtype of a product. Throws InvalidArgument if the `asked` one is of a lesser kind than an operand's.
DType product_dtype(std::string_view operation, DType a, DType b, std::optional<DType> asked);

inline const Device& home_of(const Array& first, const Array& second) {
  return (first.device().is_gpu() ? first : second).device();
}

/// Fills `out`, which has no gaps, in the arithmetic of its dtype. The operands may be of any dtypes and
/// anywhere.
void multiply(const Product& product, const std::optional<Device>& requested, const Device& home);

}  // namespace isokern::detail
