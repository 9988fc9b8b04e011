#pragma once

#include <cstdint>

#include "isokern/detail/tree.hpp"
#include "isokern/scan.hpp"

namespace isokern::detail {

/// Nested loops over an input and an output. Strides count elements, and the input's may be 0 or negative.
struct Walk {
  static constexpr int kMostAxes = 4;

  struct Axis {
    int64_t extent = 1;
    int64_t input = 0;
    int64_t output = 0;
  };
  struct Offsets {
    int64_t input = 0;
    int64_t output = 0;
  };

  int rank = 1;
  Axis axes[kMostAxes];  ///< The fastest comes first. Those past `rank` have one element.

  ISOKERN_INLINE int64_t count() const {
    int64_t product = 1;
    ISOKERN_UNROLL
    for (const Axis& axis : axes) product *= axis.extent;
    return product;
  }

  ISOKERN_INLINE Offsets at(int64_t index) const {
    Offsets offsets;
    ISOKERN_UNROLL
    for (int k = 0; k < kMostAxes; ++k) {
      const bool is_slowest = k + 1 == rank;
      const int64_t place = is_slowest ? index : index % axes[k].extent;
      offsets.input += place * axes[k].input;
      offsets.output += place * axes[k].output;
      if (is_slowest) break;
      index /= axes[k].extent;
    }
    return offsets;
  }
};

/// Arrays in the working device's memory, as a kernel gets them. Element i of line l is at
/// `lines.at(l).input + along.at(i).input`. A scan writes it to the like place of the output, and a reduction
/// its total to `lines.at(l).output`.
struct ArrayOperands {
  /// What the operator works in, of 32 or 64 bits. Elements are converted to it as they are loaded: any
  /// non-zero bool is 1, integers wrap, and floats round to nearest.
  DType dtype = DType::float32;
  Op op = Op::sum;
  DType input_dtype = dtype;
  /// `dtype`, int64 for an index, or a narrower type of the same kind. There a sum wraps or is rounded, and
  /// the identity of an extreme becomes the largest or lowest value.
  DType output_dtype = dtype;
  /// In the order of the input's memory, so `axes[0]` has the least input stride, unless that is 0.
  Walk lines{};
  /// A scan's has one axis.
  Walk along{};
  const void* input = nullptr;
  void* output = nullptr;  ///< It is packed: its walks reach each element once.
  /// For one line that is continued: the elements before it, and their state, which the call advances.
  int64_t position = 0;
  void* state = nullptr;

  // For scans alone.
  bool exclusive = false;
  const uint8_t* heads = nullptr;  ///< Laid out as the output is.
  bool heads_shared = false;       ///< One vector of heads serves all lines.
  bool has_initial = false;
  uint64_t initial_bits = 0;
};

/// A back end's scan or reduction. No extent is 0.
using LineKernel = void (*)(const Device& device, const ArrayOperands& operands);

}  // namespace isokern::detail
